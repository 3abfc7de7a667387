package core

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/smslimit/smslimit/core/internal/store"
)

// A RuleStatus is where one rule stands for a request. An unused rule has
// zero Used, FreesIn and LockedFor.
type RuleStatus struct {
	Rule    string
	By      Scope
	Purpose string

	// Owner marks the second set of the number's rules, which its owners share.
	Owner bool

	// Max includes the room that verified sends have earned.
	Used, Max int

	// FreesIn is the wait until the rule next gains room, and zero if it is unused.
	FreesIn time.Duration

	// LockedFor is what is left of a lock that this rule started, or zero.
	LockedFor time.Duration
}

// Status answers "why did this customer get no code?". It returns, in order, the
// rules of the number, IP and keys that r names, and then the owners' rules that
// are in use. Without a Purpose it has those of every purpose. It changes nothing.
//
// It shows shared budgets, so it is for staff, not clients.
func (l *Limiter) Status(ctx context.Context, r Request) ([]RuleStatus, error) {
	c := newCall(l.policy.Load())
	defer c.release()
	err := l.admit(c, &r)
	if c.exempt || err != nil && !errors.Is(err, ErrPhoneMissing) {
		return nil, err
	}
	counters, err := c.policy.plans.forStatus(&r, &c.number)
	if err != nil {
		return nil, err
	}
	if err := c.setNamedKeys(counters, &r); err != nil {
		return nil, err
	}
	if err := l.ask(ctx, c, Store.Peek); err != nil {
		return nil, err
	}
	return c.statuses(), nil
}

// setNamedKeys keeps the counters for which r has a value.
func (c *call) setNamedKeys(counters []store.Counter, r *Request) error {
	counters = slices.DeleteFunc(counters, func(counter store.Counter) bool {
		return r.value(Scope(counter.Scope), &c.number) == ""
	})
	if len(counters) == 0 {
		return ErrPhoneMissing
	}
	return c.setKeys(c.policy.plans.newPlan(counters), r)
}

func (c *call) statuses() []RuleStatus {
	byRule := func(a, b blocker) int { return cmp.Compare(a.limit.Order, b.limit.Order) }
	c.listBlockers()
	slices.SortStableFunc(c.blockers, byRule)
	var strangers, owners []RuleStatus
	for _, b := range c.blockers {
		counter := &c.keys.Plan.Counters[b.key]
		list := &strangers
		if counter.Owner {
			list = &owners
		}
		// A lock comes right after its rule, unless that rule is gone.
		if !b.locked || b.limit.Order == maxRules {
			*list = append(*list, RuleStatus{Rule: b.limit.Name, By: Scope(counter.Scope), Purpose: counter.Purpose, Owner: counter.Owner})
		}
		status := &(*list)[len(*list)-1]
		if b.locked {
			status.LockedFor = duration(b.FreesIn)
		} else {
			status.Used, status.Max, status.FreesIn = b.Used, b.Max, duration(b.FreesIn)
		}
	}
	owners = slices.DeleteFunc(owners, func(s RuleStatus) bool { return s.Used == 0 && s.LockedFor == 0 })
	return append(strangers, owners...)
}
