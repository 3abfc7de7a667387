package core

import (
	"math"
	"time"

	"github.com/smslimit/smslimit/core/internal/store"
)

// A client waits a little longer than its hint, if only because Retry-After is
// rounded up. Earned room that expires within this many milliseconds is not promised.
const hintMargin = 2000

// A blocker is a limit or a lock that stands, or may soon stand, in a request's way.
type blocker struct {
	store.Usage
	limit  *store.Limit
	key    int // index in the plan's counters
	locked bool
}

func (b *blocker) room() int { return max(0, b.Max-b.Used) }

// tighter reports whether b has less room than other or, failing that, frees later.
func (b *blocker) tighter(other *blocker) bool {
	switch {
	case other.limit == nil:
		return true
	case b.room() != other.room():
		return b.room() < other.room()
	case b.FreesIn != other.FreesIn:
		return b.FreesIn > other.FreesIn
	}
	return b.limit.Order < other.limit.Order
}

// blockers yields every limit that the store reported, and every lock.
func (c *call) blockers(yield func(blocker) bool) {
	for i := range c.keys.Plan.Counters {
		counter := &c.keys.Plan.Counters[i]
		for j := range counter.Limits {
			limit := &counter.Limits[j]
			usage := c.result.Usages[limit.Index]
			if usage.Max > 0 && !yield(blocker{Usage: usage, limit: limit, key: i}) {
				return
			}
		}
		if lock := c.result.Locks[i]; lock.EndsIn > 0 {
			limit := limitNamed(counter, lock.Rule)
			full := store.Usage{Used: limit.Max, Max: limit.Max, FreesIn: lock.EndsIn}
			if !yield(blocker{Usage: full, limit: limit, key: i, locked: true}) {
				return
			}
		}
	}
}

func limitNamed(c *store.Counter, name string) *store.Limit {
	for i := range c.Limits {
		if c.Limits[i].Name == name {
			return &c.Limits[i]
		}
	}
	// A lock outlives a deploy that renames or removes its rule.
	return &store.Limit{Name: name, Max: 1, Order: maxRules}
}

// explain turns the store's result into a decision.
func (c *call) explain() Decision {
	plan, result := c.keys.Plan, &c.result
	d := Decision{Allowed: result.Allowed, Phone: c.number.E164(), Challenge: !result.Allowed, Remaining: math.MaxInt}

	var own blocker
	for b := range c.blockers {
		if b.key < plan.Own && b.tighter(&own) {
			own = b
		}
		d.Locked = d.Locked || b.locked
		if b.locked || b.Full() && !b.limit.Challenge {
			d.Challenge = false
		}
	}
	if own.limit != nil {
		d.Remaining, d.Limit, d.ResetAt = own.room(), own.Max, time.UnixMilli(result.Now+own.FreesIn)
	}

	refusedByOthers := !d.Allowed && !own.Full()
	c.longest = c.longestWait(func(b *blocker) bool {
		if b.limit.Challenge && c.hasCaptcha && !d.Challenge {
			return false // the client need not wait for a rule that a captcha gets past
		}
		return refusedByOthers || !plan.Counters[b.key].Shared
	})
	if c.longest.limit != nil {
		d.RetryAfter, d.Rule = duration(c.longest.FreesIn), c.longest.limit.Name
		d.Shared = plan.Counters[c.longest.key].Shared
	}
	return d
}

// longestWait returns the last to free among the blockers that matter, or the
// zero blocker if none is full.
func (c *call) longestWait(matters func(*blocker) bool) (longest blocker) {
	for b := range c.blockers {
		if b.Full() && b.tighter(&longest) && matters(&b) {
			longest = b
		}
	}
	// A limit that has room now may have lost it by then, as earned room expires.
	for grown := longest.limit != nil; grown; {
		grown = false
		for b := range c.blockers {
			fullByThen := b.FullIn > 0 && b.FullIn <= longest.FreesIn+hintMargin
			if fullByThen && b.FreesIn > longest.FreesIn && matters(&b) {
				longest, grown = b, true
			}
		}
	}
	return longest
}

func duration(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }
