package storetest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/smslimit/smslimit/core"
)

// A model is the rules as the manual states them, with no thought for cost. It
// remembers every send and shares no code with the stores.
type model struct {
	rules    core.Rules
	location *time.Location
	sends    []*modelSend
	locks    map[modelKey]modelLock
}

type client struct {
	core.Request
	values map[core.Scope]string
}

type modelSend struct {
	client
	at                 time.Time
	refunded, verified bool
	reset              map[core.Scope]bool
}

type modelKey struct {
	scope         core.Scope
	value, filter string
}

type modelLock struct {
	until time.Time
	rule  string
}

type verdict struct {
	allowed, locked bool
	rule            string
	wait            time.Duration
	remaining       int
}

func applies(r core.Rule, c client) bool {
	country := c.values[core.ByCountry]
	return (r.Countries == nil || slices.Contains(r.Countries, country)) &&
		!slices.Contains(r.ExceptCountries, country) && (!c.Known || !r.By.Shared())
}

func keyOf(r core.Rule, c client) modelKey {
	if r.By == core.ByPhone {
		r.Countries, r.ExceptCountries = nil, nil
	}
	return modelKey{r.By, c.values[r.By], fmt.Sprint(r.Unverified, r.Countries, r.ExceptCountries)}
}

func (m *model) after(start time.Time, d time.Duration) time.Time {
	if d >= 0 {
		return start.Add(d)
	}
	t := start.Truncate(15 * time.Minute)
	for t.In(m.location).Day() == start.In(m.location).Day() {
		t = t.Add(15 * time.Minute)
	}
	return t
}

// ends returns when each send that counts for r now stops counting, soonest first.
func (m *model) ends(r core.Rule, c client) (ends []time.Time) {
	for _, s := range m.sends {
		if !applies(r, s.client) || s.values[r.By] != c.values[r.By] || s.refunded || s.reset[r.By] || r.Unverified && s.verified {
			continue
		}
		if end := m.after(s.at, r.Per); end.After(time.Now()) {
			ends = append(ends, end)
		}
	}
	return ends
}

// standing judges the number's own rules, or the rest.
func (m *model) standing(c client, own bool) verdict {
	v := verdict{remaining: math.MaxInt}
	for _, r := range m.rules {
		if !applies(r, c) || (r.By == core.ByPhone) != own {
			continue
		}
		var wait time.Duration
		ends := m.ends(r, c)
		if v.remaining = min(v.remaining, max(0, r.Max-len(ends))); len(ends) >= r.Max {
			wait = time.Until(ends[len(ends)-r.Max])
		}
		if lock := m.locks[keyOf(r, c)]; lock.rule == r.Name && lock.until.After(time.Now()) {
			wait, v.locked, v.remaining = max(wait, time.Until(lock.until)), true, 0
		}
		if wait > v.wait {
			v.wait, v.rule = wait, r.Name
		}
	}
	v.allowed = v.wait == 0
	return v
}

func (m *model) startLocks(c client, own bool) {
	due := map[modelKey]modelLock{}
	for _, r := range m.rules {
		ends, key := m.ends(r, c), keyOf(r, c)
		plainlyFull := slices.ContainsFunc(m.rules, func(other core.Rule) bool {
			return other.By == r.By && other.Lockout == 0 && applies(other, c) && len(m.ends(other, c)) >= other.Max
		})
		if !applies(r, c) || (r.By == core.ByPhone) != own || len(ends) < r.Max || plainlyFull || m.locks[key].until.After(time.Now()) {
			continue
		}
		for _, until := range []time.Time{m.after(time.Now(), r.Lockout), ends[len(ends)-r.Max]} {
			if until.After(due[key].until) {
				due[key] = modelLock{until, r.Name}
			}
		}
	}
	maps.Copy(m.locks, due)
}

func (m *model) peek(c client) verdict {
	own := m.standing(c, true)
	if !own.allowed {
		return own
	}
	rest := m.standing(c, false)
	rest.remaining = own.remaining
	return rest
}

func (m *model) take(c client) (verdict, *modelSend) {
	if !m.peek(c).allowed {
		m.startLocks(c, !m.standing(c, true).allowed)
		return m.peek(c), nil
	}
	send := &modelSend{client: c, at: time.Now(), reset: map[core.Scope]bool{}}
	m.sends = append(m.sends, send)
	v := m.standing(c, true)
	v.allowed = true
	return v, send
}

func (m *model) verify(c client) {
	for _, s := range slices.Backward(m.sends) {
		if s.Phone == c.Phone && !s.refunded && !s.reset[core.ByPhone] {
			s.verified = true
			return
		}
	}
}

func (m *model) reset(scope core.Scope, value string) {
	for _, s := range m.sends {
		s.reset[scope] = s.reset[scope] || s.values[scope] == value
	}
	for key := range m.locks {
		if key.scope == scope && key.value == value {
			delete(m.locks, key)
		}
	}
}
