package redisstore

import (
	"sync/atomic"
	"time"

	"github.com/smslimit/smslimit/core/internal/store"
)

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
