package core

import (
	"maps"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

const (
	sweepEvery = 60_000 // ms
	idBits     = 20
	idMask     = 1<<idBits - 1
)

// A shard holds some of the memory store's keys. Each is in one of its maps.
type shard struct {
	sync.Mutex
	lone        map[uint64]loneSend
	busy        map[uint64]*State
	peak        int // the most keys since the maps were made
	lastID      uint32
	sweepAt     int64
	firstExpiry atomic.Int64 // no key expires sooner; read without the lock
}

// A loneSend is a State of one send and nothing else, which is what most numbers
// have. It takes 16 bytes and gives the garbage collector nothing to scan.
type loneSend struct {
	stamp       uint64 // time, ID and the daily bit
	window, ttl uint32
}

func (l loneSend) at() int64      { return int64(l.stamp >> (idBits + 1)) }
func (l loneSend) expires() int64 { return l.at() + int64(l.ttl) }

func asLone(s *State) (l loneSend, ok bool) {
	if len(s.Entries) != 1 {
		return l, false
	}
	e := &s.Entries[0]
	l = loneSend{(uint64(e.At)<<idBits | uint64(e.id)) << 1, uint32(s.window), uint32(s.expires - e.At)}
	if s.daily {
		l.stamp |= 1
	}
	return l, s.LockedUntil == 0 && !e.merged && len(e.links) == 0 && int64(l.window) == s.window && l.expires() == s.expires
}

func (sh *shard) newID() uint32 {
	if sh.lastID == 0 {
		sh.lastID = rand.Uint32() // so that another store's decision matches nothing here
	}
	sh.lastID++
	return sh.lastID & idMask
}

// load copies a key's state into s, reusing the memory of its entries.
func (sh *shard) load(key uint64, s *State) (found bool) {
	entries := s.Entries[:0]
	if l, ok := sh.lone[key]; ok {
		entries = append(entries, Entry{At: l.at(), Sends: 1, first: l.at(), id: uint32(l.stamp>>1) & idMask})
		*s = State{Entries: entries, window: int64(l.window), expires: l.expires(), daily: l.stamp&1 == 1}
		return true
	}
	if stored := sh.busy[key]; stored != nil {
		s.Set(stored)
		return true
	}
	*s = State{Entries: entries}
	return false
}

func (sh *shard) save(key uint64, s *State) {
	if sh.lone == nil {
		sh.lone, sh.busy = map[uint64]loneSend{}, map[uint64]*State{}
	}
	if s.expires < sh.firstExpiry.Load() {
		sh.firstExpiry.Store(s.expires)
	}
	stored := sh.busy[key]
	if stored == nil {
		if l, ok := asLone(s); ok {
			sh.lone[key] = l
			return
		}
		delete(sh.lone, key)
		stored = new(State)
		sh.busy[key] = stored
	}
	stored.Set(s)
}

func (sh *shard) size() int { return len(sh.lone) + len(sh.busy) }

func (sh *shard) delete(key uint64) (freed int64) {
	before := sh.size()
	delete(sh.lone, key)
	delete(sh.busy, key)
	return int64(before - sh.size())
}

// sweep frees the keys that have expired.
func (sh *shard) sweep(now int64) (freed int64) {
	sh.sweepAt = now + sweepEvery
	if sh.firstExpiry.Load() > now {
		return 0
	}
	before, first := sh.size(), int64(math.MaxInt64)
	expired := func(at int64) bool {
		if at > now {
			first = min(first, at)
		}
		return at <= now
	}
	maps.DeleteFunc(sh.lone, func(_ uint64, l loneSend) bool { return expired(l.expires()) })
	maps.DeleteFunc(sh.busy, func(_ uint64, s *State) bool { return expired(s.expires) })
	sh.firstExpiry.Store(first)
	if sh.peak = max(sh.peak, before); sh.size() < sh.peak/4 {
		// A Go map never gives memory back.
		sh.lone, sh.busy, sh.peak = maps.Collect(maps.All(sh.lone)), maps.Collect(maps.All(sh.busy)), sh.size()
	}
	return int64(before - sh.size())
}
