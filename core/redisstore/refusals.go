package redisstore

import (
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/smslimit/smslimit/core"
)

const rememberFor = 250 * time.Millisecond

var refusalSeed = maphash.MakeSeed()

// refusals remembers recent refusals by numbers' own rules, so that a flood
// does not reach Redis. A number that loses its slot is simply asked about again.
type refusals [4096]atomic.Pointer[refusal]

func (rs *refusals) slot(q *core.Query) *atomic.Pointer[refusal] {
	return &rs[maphash.String(refusalSeed, q.Values[0])%uint64(len(rs))]
}

// A refusal is an answer that can be repeated. The zero refusal answers nothing.
type refusal struct {
	number   string
	counters *core.Counter
	states   []core.State

	// The store's clock read now at some point from asked to answered.
	now, asked, answered time.Time
	life                 time.Duration
}

// newRefusal returns nil if it was not the number's own rules that refused.
func newRefusal(q *core.Query, now, asked, answered time.Time) *refusal {
	until := q.RefusedUntil()
	if until == 0 {
		return nil
	}
	r := &refusal{
		number: q.Values[0], counters: &q.Counters[0], states: make([]core.State, ownKeys(q)),
		now: now, asked: asked, answered: answered, life: min(rememberFor, time.UnixMilli(until).Sub(now)),
	}
	for i := range r.states {
		r.states[i].Set(&q.States[i])
	}
	return r
}

func (r *refusal) concerns(q *core.Query) bool { return r != nil && r.number == q.Values[0] }

// answers repeats the refusal if it still holds at t. It ages from the earliest
// that it could have been made, and its hint from the latest, so neither errs
// against the client.
func (r *refusal) answers(q *core.Query, t time.Time) bool {
	if !r.concerns(q) || r.counters != &q.Counters[0] || t.Before(r.answered) || t.Sub(r.asked) >= r.life {
		return false
	}
	q.Now, q.Allowed = r.now.Add(t.Sub(r.answered)).UnixMilli(), false
	for i := range r.states {
		q.States[i].Set(&r.states[i])
	}
	return true
}
