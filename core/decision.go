package core

import (
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/smslimit/smslimit/core/phone"
)

// A Decision says whether to send. The zero Decision allows nothing. Printed or
// logged, it masks the number.
type Decision struct {
	Allowed bool

	// Phone is the number that was judged, in E.164 form. Send to this one.
	Phone string `json:"-"`

	// RetryAfter is the exact wait until the number's rules allow a send or, if
	// other scopes refused, until they do. It is set on allowed decisions too,
	// for a resend button.
	RetryAfter time.Duration

	// Rule names the rule behind RetryAfter, and is empty if there is no wait.
	Rule string

	// Shared reports that Rule is a shared budget, whose name should not reach
	// the client.
	Shared bool

	// Locked reports that a lock-out refused the request.
	Locked bool

	// Remaining is how many more sends the number's rules would allow now, or
	// math.MaxInt if none applies to it.
	Remaining int

	// Limit is the Max of the number's tightest rule, and ResetAt is when that
	// rule next gains room. Both are zero if no rule applies to the number.
	Limit   int
	ResetAt time.Time

	key      string // of the number; set only if a send was counted
	send     Send
	fallback bool
}

// LogValue implements [slog.LogValuer].
func (d Decision) LogValue() slog.Value {
	return slog.GroupValue(
		slog.Bool("allowed", d.Allowed),
		slog.String("phone", phone.Mask(d.Phone)),
		slog.String("rule", d.Rule),
		slog.Bool("locked", d.Locked),
		slog.Duration("retry_after", d.RetryAfter),
		slog.Int("remaining", d.Remaining),
	)
}

// Format implements [fmt.Formatter], so that no verb prints the number.
func (d Decision) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, d.LogValue()) }

// usage returns how many sends count for l, and when l next gains room.
func (s *State) usage(l *Limit, m moment) (used int, freeAt int64) {
	cutoff, blocking := m.cutoff(l.Per), int64(0)
	for i := len(s.Entries) - 1; i >= 0 && s.Entries[i].At > cutoff; i-- {
		if used < l.Max {
			blocking = s.Entries[i].At
		}
		used += s.Entries[i].Sends
	}
	if used == 0 {
		return 0, m.now
	}
	return used, m.end(blocking, l.Per)
}

// A bound is a limit or a lock as it stands.
type bound struct {
	limit  *Limit
	room   int
	freeAt int64
	shared bool
}

func (b bound) tighter(than bound) bool {
	switch {
	case than.limit == nil:
		return true
	case b.room != than.room:
		return b.room < than.room
	case b.freeAt != than.freeAt:
		return b.freeAt > than.freeAt
	}
	return b.limit.order < than.limit.order
}

// A standing sums up the keys of the number, or those of the other scopes.
type standing struct {
	tightest  bound
	locked    bool
	firstFree int64 // when the first full limit or lock frees; zero if there is none
}

func (q *Query) standing(own bool, m moment) (s standing) {
	consider := func(b bound) {
		if b.tighter(s.tightest) {
			s.tightest = b
		}
		if b.room == 0 && (s.firstFree == 0 || b.freeAt < s.firstFree) {
			s.firstFree = b.freeAt
		}
	}
	for i := range q.Counters {
		counter, state := &q.Counters[i], &q.States[i]
		if (counter.Scope == ByPhone) != own {
			continue
		}
		for j := range counter.Limits {
			limit := &counter.Limits[j]
			used, freeAt := state.usage(limit, m)
			consider(bound{limit, max(0, limit.Max-used), freeAt, counter.Scope.Shared()})
		}
		if state.LockedUntil > m.now {
			s.locked = true
			consider(bound{limit: counter.limitNamed(state.LockedBy), freeAt: state.LockedUntil})
		}
	}
	return s
}

func (c *Counter) limitNamed(name string) *Limit {
	for i := range c.Limits {
		if c.Limits[i].Name == name {
			return &c.Limits[i]
		}
	}
	// A lock outlives a deploy that renames or removes its rule.
	return &Limit{Name: name, Max: 1, order: maxRules}
}

// RefusedUntil returns the time before which the number's own keys, as
// answered, would refuse the same query and start no lock. It is zero if they
// have room.
func (q *Query) RefusedUntil() int64 {
	return q.standing(true, q.Calendar.moment(q.Now)).firstFree
}

// explain fills in d from a store's answer.
func (q *Query) explain(d *Decision) {
	m := q.Calendar.moment(q.Now)
	s := q.standing(true, m)
	d.Allowed, d.Remaining = q.Allowed, math.MaxInt
	if own := s.tightest; own.limit != nil {
		d.Remaining, d.Limit, d.ResetAt = own.room, own.limit.Max, time.UnixMilli(own.freeAt)
	}
	if !q.Allowed && s.firstFree == 0 {
		s = q.standing(false, m)
	}
	if s.firstFree != 0 {
		d.RetryAfter = time.Duration(s.tightest.freeAt-m.now) * time.Millisecond
		d.Rule, d.Shared, d.Locked = s.tightest.limit.Name, s.tightest.shared, s.locked
	}
}
