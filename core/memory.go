package core

import (
	"context"
	"errors"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"
)

const defaultMaxKeys = 2_000_000

var errMemoryFull = errors.New("the memory store is full")

// NewMemoryStore returns a store for one process that holds up to maxKeys
// numbers and other keys; zero or less means 2,000,000. When full it fails
// requests that need a new key, and never forgets a live count. Expired keys
// are freed as requests come in.
func NewMemoryStore(maxKeys int) Store {
	if maxKeys <= 0 {
		maxKeys = defaultMaxKeys
	}
	// About 4,096 keys a shard keeps each sweep short.
	shards := 1 << min(14, max(6, bits.Len(uint(maxKeys/4096))))
	return &memoryStore{seed: maphash.MakeSeed(), maxKeys: int64(maxKeys), shards: make([]shard, shards)}
}

type memoryStore struct {
	seed    maphash.Seed
	maxKeys int64
	shards  []shard
	wall    atomic.Pointer[time.Time]

	_    [64]byte // keeps the counter off the cache line of what is only read
	keys atomic.Int64
}

func (s *memoryStore) Do(_ context.Context, q *Query) error {
	// A key is a secretly seeded 64-bit hash. With a million keys, one request in
	// 10^13 meets another's count, which can only refuse too much.
	keys := make([]uint64, 0, 8)
	for i, value := range q.Values {
		keys = append(keys, maphash.String(s.seed, value)^q.Counters[i].space)
	}
	switch q.Op {
	case OpTake, OpPeek:
		// A sweep that frees nothing still earns one more try: another request may have swept first.
		for swept := true; !s.judge(q, keys); swept = s.makeRoom(q.Now) {
			if !swept {
				return errMemoryFull
			}
		}
	case OpRefund, OpVerify:
		s.release(q, keys[0])
	case OpReset:
		for _, key := range keys {
			shard := s.shard(key)
			shard.Lock()
			s.keys.Add(-shard.delete(key))
			shard.Unlock()
		}
	}
	return nil
}

// now reads one clock where time.Now reads two, which is a third of a refusal's
// cost. It follows a change of the wall clock within a second.
func (s *memoryStore) now() int64 {
	if wall := s.wall.Load(); wall != nil {
		if since := time.Since(*wall); 0 <= since && since < time.Second {
			return (wall.UnixNano() + int64(since)) / 1e6
		}
	}
	wall := time.Now()
	s.wall.Store(&wall)
	return wall.UnixMilli()
}

func (s *memoryStore) index(key uint64) int    { return int(key & uint64(len(s.shards)-1)) }
func (s *memoryStore) shard(key uint64) *shard { return &s.shards[s.index(key)] }

// judge answers q in one atomic step, unless the store has no room for it.
func (s *memoryStore) judge(q *Query, keys []uint64) (fits bool) {
	held := make([]int, 0, 8)
	for _, key := range keys {
		held = append(held, s.index(key))
	}
	if len(held) > 1 {
		slices.Sort(held) // one order for all, so no deadlock
		held = slices.Compact(held)
	}
	for _, i := range held {
		s.shards[i].Lock()
	}
	defer func() {
		for _, i := range held {
			s.shards[i].Unlock()
		}
	}()

	// Read under the locks, so that time runs in the order of decisions.
	q.Now = s.now()
	m := q.Calendar.moment(q.Now)
	for _, i := range held {
		if shard := &s.shards[i]; m.now >= shard.sweepAt {
			s.keys.Add(-shard.sweep(m.now))
		}
	}
	var added int64
	for i, key := range keys {
		if !s.shard(key).load(key, &q.States[i]) {
			added++
		}
	}

	q.Allowed = q.allows(true, m) && q.allows(false, m)
	if q.Op == OpPeek {
		return true
	}
	var links []link
	if q.Allowed {
		if added > 0 && s.keys.Add(added) > s.maxKeys {
			s.keys.Add(-added)
			return false
		}
		q.Send = Send{m.now, s.shard(keys[0]).newID()}
		links = make([]link, len(keys)-1)
		for i := range links {
			links[i] = link{keys[i+1], q.Counters[i+1].Unverified}
		}
	}
	for i, key := range keys {
		state, counter := &q.States[i], &q.Counters[i]
		widened := state.widen(counter) && len(state.Entries) > 0
		if q.Allowed {
			state.count(counter, m, q.Send.ID, links)
			links = nil // only the number's key has them
		}
		if q.Allowed || state.LockStarted || widened {
			state.extend(m)
			s.shard(key).save(key, state)
		}
	}
	return true
}

// allows judges the number's keys, or the others, and starts the locks that are due.
func (q *Query) allows(own bool, m moment) bool {
	allowed := true
	for i := range q.Counters {
		counter := &q.Counters[i]
		if (counter.Scope == ByPhone) != own {
			continue
		}
		refuses, plainly := q.States[i].refusing(counter, m)
		if refuses && !plainly && q.Op == OpTake && !q.plainlyFull(counter.Scope, m) {
			q.States[i].lock(counter, m)
		}
		allowed = allowed && !refuses
	}
	return allowed
}

// plainlyFull reports whether a limit of scope without a lock-out is full.
func (q *Query) plainlyFull(scope Scope, m moment) bool {
	for i := range q.Counters {
		if q.Counters[i].Scope == scope {
			if _, plainly := q.States[i].refusing(&q.Counters[i], m); plainly {
				return true
			}
		}
	}
	return false
}

// release changes the number's key first: that is what makes it happen once.
func (s *memoryStore) release(q *Query, number uint64) {
	state, send := &q.States[0], q.Send
	edit := func(key uint64, change func()) {
		shard := s.shard(key)
		shard.Lock()
		defer shard.Unlock()
		if !shard.load(key, state) {
			return
		}
		if change(); len(state.Entries) == 0 && state.LockedUntil == 0 {
			s.keys.Add(-shard.delete(key))
		} else {
			shard.save(key, state)
		}
	}
	var links []link
	edit(number, func() {
		if q.Op == OpVerify {
			send, links = state.verify()
		} else {
			links, _ = state.remove(send)
		}
	})
	for _, l := range links {
		edit(l.key, func() { state.uncount(send) })
	}
}

// makeRoom frees some expired keys, if there are any.
func (s *memoryStore) makeRoom(now int64) bool {
	for i := range s.shards {
		if shard := &s.shards[i]; shard.firstExpiry.Load() <= now {
			shard.Lock()
			freed := shard.sweep(now)
			shard.Unlock()
			if s.keys.Add(-freed); freed > 0 {
				return true
			}
		}
	}
	return false
}
