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

// A refusal is how one key stood when it last refused.
type refusal struct {
	id     floodID
	usages []store.Usage
	lock   store.Lock
	streak *streak

	// The store's clock read now at some point from asked to answered. A refusal ages
	// from the first, and its hint from the second, so neither errs against the client.
	now             int64
	asked, answered time.Time
	life            time.Duration
	renewals        atomic.Int32
}

// A streak is shared by the refusals that one key gives in quick succession.
type streak struct {
	start    time.Time
	requests atomic.Int32 // sent to Redis after the first refusal
}

// isFresh reports whether Redis would still give this answer, unless a count was taken back.
func (r *refusal) isFresh(now time.Time) bool {
	return !now.Before(r.answered) && now.Sub(r.asked) < r.life
}

func (r *refusal) isFlood() bool { return r != nil && r.streak.requests.Load() >= floodAfter }

// holds reports whether the refusal is given in place of asking Redis.
func (r *refusal) holds(now time.Time) bool { return r.isFlood() && r.isFresh(now) }

// find returns the key's last refusal, or nil.
func (f *floods) find(id floodID) *refusal {
	if r := f.refusals[id%floodSlots].Load(); r != nil && r.id == id {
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
	return slices.ContainsFunc(ids, func(id floodID) bool {
		r := f.find(id)
		return r != nil && r.holds(f.clock())
	})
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
		if r := f.find(id); r != nil && r.isFresh(f.clock()) {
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

func (r *refusal) repeat(now time.Time, p *store.Plan, i int, result *store.Result) {
	elapsed := now.Sub(r.answered).Milliseconds()
	result.Now = r.now + elapsed
	for j := range r.usages {
		usage := &result.Usages[p.Counters[i].Limits[j].Index]
		*usage = r.usages[j]
		usage.FreesIn = max(0, usage.FreesIn-elapsed)
	}
	result.Locks[i] = store.Lock{EndsIn: max(0, r.lock.EndsIn-elapsed), Rule: r.lock.Rule}
}

// claimRenewal reports true a few times in the second half of the refusal's life,
// since a renewal may be slow.
func (r *refusal) claimRenewal(now time.Time) bool {
	renewals := r.renewals.Load()
	due := now.Sub(r.asked) >= rememberFor/2+rememberFor/10*time.Duration(renewals)
	return due && r.renewals.CompareAndSwap(renewals, renewals+1)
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
		r := f.find(id)
		if r == nil || !r.isFresh(f.clock()) || result.Now < r.now {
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

// lifeOf is how long the keys would give the same answer: until the first full
// limit or lock frees, since a lock may then be due. If one is due already, as a
// renewal may find, the next request must reach Redis to start it.
func lifeOf(p *store.Plan, from, to int, result *store.Result) time.Duration {
	life := rememberFor.Milliseconds() + 1
	for i := from; i < to; i++ {
		if result.LockIsDue(p, i) {
			return 0
		}
		if endsIn := result.Locks[i].EndsIn; endsIn > 0 {
			life = min(life, endsIn)
		}
		for _, limit := range p.Counters[i].Limits {
			if usage := result.Usages[limit.Index]; usage.Full() {
				life = min(life, usage.FreesIn)
			}
		}
	}
	return time.Duration(life-1) * time.Millisecond // the store's clock drops the fraction
}

// forget ends the remembered refusals of k's values.
func (f *floods) forget(k store.Keys) {
	now := f.clock().UnixNano()
	for _, value := range k.Values {
		f.changedAt[maphash.String(f.seed, value)%floodSlots].Store(now)
	}
}
