package redisstore

import (
	"errors"
	"hash/maphash"
	"slices"
	"sync/atomic"
	"time"

	"github.com/smslimit/smslimit/core/internal/store"
)

var errFlooded = errors.New("not sent, since one of its keys has turned out to be flooded")

const (
	rememberFor = 250 * time.Millisecond
	floodAfter  = 16 // refusals by one key within rememberFor
)

// floods remembers the refusals of keys that are flooded, so that a flood does not
// reach Redis. Such a refusal knows only that key, so others are not remembered.
//
// Both tables are indexed by hashes and keep no caller's string. A key that loses
// its slot is simply asked about again.
type floods struct {
	clock     func() time.Time
	seed      maphash.Seed
	refusals  [4096]atomic.Pointer[refusal]
	changedAt [4096]atomic.Int64 // by value, in Unix nanoseconds: the last refund, verification or reset
}

func newFloods() *floods { return &floods{clock: time.Now, seed: maphash.MakeSeed()} }

// A refusal is how one key stood when it last refused.
type refusal struct {
	id     uint64
	usages []store.Usage
	lock   store.Lock

	count int // of refusals since the time first
	first time.Time

	// The store's clock read now at some point from asked to answered. A refusal ages
	// from the first, and its hint from the second, so neither errs against the client.
	now             int64
	asked, answered time.Time
	life            time.Duration
	renewals        atomic.Int32
}

// slots returns where key i is remembered. Limits differ by plan, so refusals do too.
func (f *floods) slots(k store.Keys, i int) (id uint64, slot *atomic.Pointer[refusal], changedAt *atomic.Int64) {
	value := maphash.String(f.seed, k.Values[i])
	id = (value ^ k.Plan.Counters[i].Hash) + k.Plan.ID
	return id, &f.refusals[id%uint64(len(f.refusals))], &f.changedAt[value%uint64(len(f.changedAt))]
}

func (r *refusal) holds(now time.Time) bool {
	return r != nil && r.count >= floodAfter && !now.Before(r.answered) && now.Sub(r.asked) < r.life
}

// refuse fills in result and reports true if a flooded key of k still refuses.
func (f *floods) refuse(k store.Keys, result *store.Result) (refused bool) {
	for i := range k.Values {
		id, slot, changedAt := f.slots(k, i)
		r := slot.Load()
		if r == nil || r.id != id || changedAt.Load() >= r.asked.UnixNano() {
			continue
		}
		now := f.clock()
		if !r.holds(now) {
			continue
		}
		if r.claimRenewal(now) {
			result.Clear(k.Plan)
			return false
		}
		r.repeat(now, &k.Plan.Counters[i], result.Usages, &result.Locks[i])
		result.Now, refused = r.now+now.Sub(r.answered).Milliseconds(), true
	}
	return refused
}

// watch returns a func that reports whether one of k's keys is flooded by then.
// Unlike k, the func may outlive the caller.
func (f *floods) watch(k store.Keys) func() bool {
	ids := make([]uint64, len(k.Values))
	for i := range ids {
		ids[i], _, _ = f.slots(k, i)
	}
	flooded := func() bool {
		return slices.ContainsFunc(ids, func(id uint64) bool {
			r := f.refusals[id%uint64(len(f.refusals))].Load()
			return r != nil && r.id == id && r.holds(f.clock())
		})
	}
	if flooded() {
		return nil // refuse has let this request through, to renew the refusal
	}
	return flooded
}

// claimRenewal lets a few requests through in the second half of the refusal's life,
// so that the next refusal is ready in time.
func (r *refusal) claimRenewal(now time.Time) bool {
	renewals := r.renewals.Load()
	due := now.Sub(r.asked) >= r.life/2+r.life/10*time.Duration(renewals)
	return due && r.renewals.CompareAndSwap(renewals, renewals+1)
}

func (r *refusal) repeat(now time.Time, counter *store.Counter, usages []store.Usage, lock *store.Lock) {
	elapsed := now.Sub(r.answered).Milliseconds()
	for j, usage := range r.usages {
		usage.FreesIn = max(0, usage.FreesIn-elapsed)
		usages[counter.Limits[j].Index] = usage
	}
	*lock = store.Lock{EndsIn: max(0, r.lock.EndsIn-elapsed), Rule: r.lock.Rule}
}

// note takes in a refusal that Redis has just given, and that is at most age old.
func (f *floods) note(k store.Keys, age time.Duration, result *store.Result) {
	now := f.clock()
	asked := now.Add(-age)
	from, to := result.Refusing(k.Plan)
	life := lifeOf(k.Plan, from, to, result)
	for i := from; i < to; i++ {
		id, slot, _ := f.slots(k, i)
		previous := slot.Load()
		sameKey := previous != nil && previous.id == id
		if !result.Refuses(k.Plan, i) || !sameKey && previous.holds(now) {
			continue
		}
		r := &refusal{id: id, lock: result.Locks[i], count: 1, first: now, now: result.Now, asked: asked, answered: now, life: life}
		renewed := sameKey && previous.count >= floodAfter && asked.Sub(previous.asked) < previous.life
		if renewed || sameKey && now.Sub(previous.first) < rememberFor {
			r.count, r.first = previous.count+1, previous.first
		}
		for _, limit := range k.Plan.Counters[i].Limits {
			r.usages = append(r.usages, result.Usages[limit.Index])
		}
		slot.Store(r)
	}
}

// lifeOf is how long the keys would give the same answer: until the first full
// limit or lock frees, since a lock may then be due.
func lifeOf(p *store.Plan, from, to int, result *store.Result) time.Duration {
	life := rememberFor.Milliseconds() + 1
	for i := from; i < to; i++ {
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
	for i := range k.Values {
		_, _, changedAt := f.slots(k, i)
		changedAt.Store(now)
	}
}
