package redisstore

import (
	"errors"
	"hash/maphash"
	"slices"
	"sync/atomic"
	"time"

	"github.com/smslimit/smslimit/core/internal/store"
)

const (
	rememberFor = 250 * time.Millisecond
	floodAfter  = 15 // requests sent after a key's first refusal, within rememberFor
	floodSlots  = 4096
	yieldEvery  = 64 // remembered refusals, on average
)

var errFlooded = errors.New("not sent, since one of its keys has turned out to be flooded")

// floods remembers the refusals of keys that are flooded, so that a flood does not
// reach Redis. Such a refusal knows only its own key, which is why the first few
// requests still go there.
//
// Those are counted as they are sent. By the time that their answers were in, a
// flood would have filled the window, and other users would wait behind it.
//
// Both tables are indexed by hashes and keep no caller's string. A key that loses
// its slot is simply asked about again.
type floods struct {
	clock     func() time.Time
	seed      maphash.Seed
	refusals  [floodSlots]atomic.Pointer[refusal] // by floodID
	changedAt [floodSlots]atomic.Int64            // by value: its last refund, verification or reset, in Unix nanoseconds
}

func newFloods() *floods { return &floods{clock: time.Now, seed: maphash.MakeSeed()} }

// A floodID stands for one key under one plan, since plans differ in their limits.
type floodID uint64

func newFloodID(p *store.Plan, i int, value uint64) floodID {
	return floodID((value ^ p.Counters[i].Hash) + p.ID)
}

// find returns the key's last refusal, or nil.
func (f *floods) find(id floodID) *refusal {
	if r := f.refusals[id%floodSlots].Load(); r != nil && r.id == id {
		return r
	}
	return nil
}

// findFresh is find, for a refusal that Redis would still give.
func (f *floods) findFresh(id floodID) *refusal {
	if r := f.find(id); r != nil && r.isFresh(f.clock()) {
		return r
	}
	return nil
}

func (f *floods) ids(k store.Keys) []floodID {
	ids := make([]floodID, len(k.Values))
	for i, value := range k.Values {
		ids[i] = newFloodID(k.Plan, i, maphash.String(f.seed, value))
	}
	return ids
}

func (f *floods) anyHolds(ids []floodID) bool {
	return slices.ContainsFunc(ids, func(id floodID) bool { return f.findFresh(id).isFlood() })
}

// anyJustRefused also knows refusals that were too old to repeat when they
// arrived, as they are from a distant Redis.
func (f *floods) anyJustRefused(ids []floodID) bool {
	return slices.ContainsFunc(ids, func(id floodID) bool {
		r := f.find(id)
		return r != nil && f.clock().Sub(r.answered) < rememberFor
	})
}

// recordRequest takes in a request that is about to be sent.
func (f *floods) recordRequest(ids []floodID) {
	for _, id := range ids {
		if r := f.findFresh(id); r != nil {
			r.streak.requests.Add(1)
		}
	}
}

// refuse fills in result if a flooded key of k still refuses. renew reports that it
// is time to ask Redis again, so that the next refusal is ready when this one ends.
func (f *floods) refuse(k store.Keys, result *store.Result) (refused, renew bool) {
	for i, text := range k.Values {
		value := maphash.String(f.seed, text)
		r := f.find(newFloodID(k.Plan, i, value))
		if !r.isFlood() || f.changedAt[value%floodSlots].Load() >= r.asked.UnixNano() {
			continue
		}
		if now := f.clock(); r.isFresh(now) {
			r.repeat(now, k.Plan, i, result)
			claimed := r.claimRenewal(now)
			refused, renew = true, renew || claimed
		}
	}
	return refused, renew
}

// recordResult takes in an answer that Redis has just given, and that is at most age old.
func (f *floods) recordResult(p *store.Plan, ids []floodID, age time.Duration, result *store.Result) {
	f.dropDisproved(p, ids, result)
	if !result.Allowed {
		f.recordRefusal(p, ids, age, result)
	}
}

// dropDisproved drops the refusals of keys that have room after all. Answers come
// in any order, and one from before a refusal says nothing against it.
func (f *floods) dropDisproved(p *store.Plan, ids []floodID, result *store.Result) {
	for i, id := range ids {
		r := f.findFresh(id)
		if r == nil || result.Now < r.now {
			continue
		}
		if result.Allowed || !result.Refuses(p, i) {
			f.refusals[id%floodSlots].CompareAndSwap(r, nil)
		}
	}
}

func (f *floods) recordRefusal(p *store.Plan, ids []floodID, age time.Duration, result *store.Result) {
	now := f.clock()
	asked := now.Add(-age)
	from, to := result.Refusing(p)
	life := lifeOf(p, from, to, result)
	for i := from; i < to; i++ {
		slot := &f.refusals[ids[i]%floodSlots]
		previous := slot.Load()
		sameKey := previous != nil && previous.id == ids[i]
		if !result.Refuses(p, i) || !sameKey && previous.holds(now) {
			continue
		}

		r := &refusal{id: ids[i], lock: result.Locks[i], now: result.Now, asked: asked, answered: now, life: life}
		for _, limit := range p.Counters[i].Limits {
			r.usages = append(r.usages, result.Usages[limit.Index])
		}
		renewed := sameKey && previous.isFlood() && asked.Sub(previous.asked) < previous.life
		if renewed || sameKey && now.Sub(previous.streak.start) < rememberFor {
			r.streak = previous.streak
		} else {
			r.streak = &streak{start: now}
		}
		slot.CompareAndSwap(previous, r) // a plain store could replace a streak that has just begun
	}
}

// forget ends the remembered refusals of k's values.
func (f *floods) forget(k store.Keys) {
	now := f.clock().UnixNano()
	for _, value := range k.Values {
		f.changedAt[maphash.String(f.seed, value)%floodSlots].Store(now)
	}
}
