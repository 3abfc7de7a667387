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

// newLoneSend reports false if the window is too long to fit.
func newLoneSend(send store.SendID, window int64, daily bool, expiry int64) (l loneSend, fits bool) {
	l = loneSend{(uint64(send.At)<<idBits | uint64(send.ID)) << 1, uint32(window), uint32(expiry - send.At)}
	if daily {
		l.stamp |= 1
	}
	return l, int64(l.window) == window && l.expiry() == expiry
}

// pack reports false if e holds more than a loneSend can.
func pack(e *entry) (l loneSend, fits bool) {
	first := store.Entry{At: e.Log[0].At + 1, Sends: 1}
	if len(e.Log) != 2 || e.Log[1] != first || e.LockedUntil != 0 || len(e.latest().links) > 0 {
		return l, false
	}
	return newLoneSend(store.SendID{At: first.At, ID: e.latest().ID}, e.Window, e.Daily, e.expiry)
}

func (l loneSend) unpack(e *entry) {
	e.start(l.at())
	e.Log = append(e.Log, store.Entry{At: l.at(), Sends: 1})
	e.Window, e.Daily, e.expiry = int64(l.window), l.stamp&1 == 1, l.expiry()
	e.sends = append(e.sends, send{SendID: store.SendID{At: l.at(), ID: uint32(l.stamp>>1) & idMask}})
}
