package core

import (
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

// statuses lists the rules in order, then the locks of rules that are gone, and then
// the owners' rules that are in use.
func (c *call) statuses() []RuleStatus {
	strangers, owners := make([]RuleStatus, maxRules), make([]RuleStatus, maxRules) // by Limit.Order
	var gone []RuleStatus
	for i, counter := range c.keys.Plan.Counters {
		list, lock := strangers, c.result.Locks[i]
		if counter.Owner {
			list = owners
		}
		row := func(rule string) RuleStatus {
			s := RuleStatus{Rule: rule, By: Scope(counter.Scope), Purpose: counter.Purpose, Owner: counter.Owner}
			if rule == lock.Rule {
				s.LockedFor = duration(lock.EndsIn)
			}
			return s
		}
		for _, limit := range counter.Limits {
			s, usage := row(limit.Name), c.result.Usages[limit.Index]
			s.Used, s.Max, s.FreesIn = usage.Used, usage.Max, duration(usage.FreesIn)
			list[limit.Order] = s
		}
		if lock.EndsIn > 0 && !slices.ContainsFunc(counter.Limits, func(l store.Limit) bool { return l.Name == lock.Rule }) {
			gone = append(gone, row(lock.Rule))
		}
	}
	strangers = slices.DeleteFunc(strangers, func(s RuleStatus) bool { return s.Rule == "" })
	owners = slices.DeleteFunc(owners, func(s RuleStatus) bool { return s.Used == 0 && s.LockedFor == 0 })
	return slices.Concat(strangers, gone, owners)
}
