package core

import (
	"context"
	"slices"
	"time"
)

// A RuleStatus is where one rule stands for a request. An unused rule has
// zero Used, FreesIn and LockedFor.
type RuleStatus struct {
	Rule      string
	By        Scope
	Used, Max int

	// FreesIn is the wait until the rule next gains room, and zero if it is unused.
	FreesIn time.Duration

	// LockedFor is what is left of a lock that this rule started, or zero.
	LockedFor time.Duration
}

// Status answers "why did this customer get no code?". It returns, in order,
// the rules that apply to r, leaving out those whose IP or key r does not name,
// and changes nothing. It shows shared budgets, so it is for staff, not clients.
func (l *Limiter) Status(ctx context.Context, r Request) ([]RuleStatus, error) {
	n := new(number)
	err := n.parse(r.Phone, l.options.Region)
	if err != nil || l.exempt[n.Key()] {
		return nil, err
	}
	q := l.query(OpPeek, r.named(l.plans.counters(n, r.Known), n))
	defer queries.Put(q)
	if err = l.options.admit(n); err == nil {
		err = q.fill(&r, n)
	}
	if err == nil {
		_, err = l.askEither(ctx, q)
	}
	if err != nil {
		return nil, err
	}

	m := l.calendar.moment(q.Now)
	until := func(t int64) time.Duration { return time.Duration(max(0, t-m.now)) * time.Millisecond }
	statuses := make([]RuleStatus, len(l.options.Rules))
	for i, counter := range q.Counters {
		state := &q.States[i]
		for _, limit := range counter.Limits {
			used, freeAt := state.usage(&limit, m)
			statuses[limit.order] = RuleStatus{Rule: limit.Name, By: counter.Scope, Used: used, Max: limit.Max, FreesIn: until(freeAt)}
		}
		if state.LockedUntil <= m.now {
			continue
		}
		if order := counter.limitNamed(state.LockedBy).order; order < len(l.options.Rules) {
			statuses[order].LockedFor = until(state.LockedUntil)
		} else {
			statuses = append(statuses, RuleStatus{Rule: state.LockedBy, By: counter.Scope, LockedFor: until(state.LockedUntil)})
		}
	}
	return slices.DeleteFunc(statuses, func(s RuleStatus) bool { return s.Rule == "" }), nil
}
