package core

import (
	"hash/maphash"
	"slices"
)

var spaceSeed = maphash.MakeSeed()

// A plan is the counters that apply to the numbers of some regions.
type plan struct {
	stranger, known []Counter
}

// plans holds a plan for each region that a rule lists, and one for the rest.
type plans struct {
	listed map[string]plan
	rest   plan

	number     []Counter // the number's key alone, where refunds and verification start
	resettable []Counter // of any region, but no shared budget
}

func newPlans(name string, rules Rules) plans {
	planFor := func(region string) plan {
		return plan{
			stranger: countersOf(name, rules, func(r Rule) bool { return r.appliesTo(region) }),
			known:    countersOf(name, rules, func(r Rule) bool { return r.appliesTo(region) && !r.By.Shared() }),
		}
	}
	p := plans{listed: map[string]plan{}, rest: planFor("")}
	p.number = p.rest.known[:1]
	p.resettable = countersOf(name, rules, func(r Rule) bool { return !r.By.Shared() })
	for _, r := range rules {
		for _, region := range slices.Concat(r.Countries, r.ExceptCountries) {
			if _, done := p.listed[region]; !done {
				p.listed[region] = planFor(region)
			}
		}
	}
	return p
}

func (p *plans) counters(n *number, known bool) []Counter {
	chosen := p.rest
	if len(p.listed) > 0 {
		if listed, ok := p.listed[n.Region()]; ok {
			chosen = listed
		}
	}
	if known {
		return chosen.known
	}
	return chosen.stranger
}

// countersOf groups the included rules by series, in the order of a [Query].
// The number's counter is there even without rules, and keeps sends as long as
// any rule does, because refunds and verification start from it.
func countersOf(name string, rules Rules, include func(Rule) bool) []Counter {
	counters := []Counter{{Series: Rule{}.series()}}
	for order, r := range rules {
		if !include(r) {
			continue
		}
		series := r.series()
		i := slices.IndexFunc(counters, func(c Counter) bool { return c.Series == series })
		if i < 0 {
			if i = len(counters); r.By == ByPhone {
				i = 1
			}
			counters = slices.Insert(counters, i, Counter{Series: series, Scope: r.By, Unverified: r.Unverified})
		}
		counters[i].Limits = append(counters[i].Limits, Limit{r.Name, r.Max, r.Per, r.Lockout, order})
		for _, c := range []*Counter{&counters[0], &counters[i]} {
			c.Window, c.Daily = max(c.Window, r.Per), c.Daily || r.Per == CalendarDay
		}
	}
	for i := range counters {
		counters[i].space = maphash.Comparable(spaceSeed, [2]string{name, counters[i].Series})
	}
	return counters
}
