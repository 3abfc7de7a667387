package memstore

import "github.com/smslimit/smslimit/core/internal/store"

const (
	idBits = 20
	idMask = 1<<idBits - 1
)

// A loneSend is an entry of one send and nothing else, which is what most keys
// have. It takes 16 bytes and gives the garbage collector nothing to scan.
type loneSend struct {
	stamp       uint64 // from the top: the time, the ID, and a bit for Daily
	window, ttl uint32
}

func (l loneSend) at() int64     { return int64(l.stamp >> (idBits + 1)) }
func (l loneSend) expiry() int64 { return l.at() + int64(l.ttl) }

// pack reports false if e does not fit in a loneSend.
func pack(e *entry) (l loneSend, ok bool) {
	if len(e.Log) != 2 || e.Log[1] != (store.Entry{At: e.Log[0].At + 1, Sends: 1}) || e.LockedUntil != 0 || len(e.latest().links) > 0 {
		return l, false
	}
	at := e.Log[1].At
	l = loneSend{(uint64(at)<<idBits | uint64(e.latest().ID)) << 1, uint32(e.Window), uint32(e.expiry - at)}
	if e.Daily {
		l.stamp |= 1
	}
	return l, int64(l.window) == e.Window && l.expiry() == e.expiry
}

func (l loneSend) unpack(e *entry) {
	e.start(l.at())
	e.Log = append(e.Log, store.Entry{At: l.at(), Sends: 1})
	e.Window, e.Daily, e.expiry = int64(l.window), l.stamp&1 == 1, l.expiry()
	e.sends = append(e.sends, send{SendID: store.SendID{At: l.at(), ID: uint32(l.stamp>>1) & idMask}})
}
