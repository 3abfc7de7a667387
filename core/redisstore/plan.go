package redisstore

import (
	"encoding/json"
	"net/url"
	"sync/atomic"

	"github.com/smslimit/smslimit/core/internal/store"
)

// A plan is a store.Plan with what the script needs to know of it.
type plan struct {
	*store.Plan
	escapedName string

	// The counters of a whole decision, and those of each of its two steps.
	all, own, others part
}

// A part is the counters that one call to the script judges: Counters[from:to].
type part struct {
	from, to int
	json     string
	limits   int
}

// planCache keeps the plans that were used last. Its size is fixed, since Update
// and Status make new plans without end.
type planCache [256]atomic.Pointer[plan]

func (c *planCache) get(of *store.Plan) *plan {
	slot := &c[of.ID%uint64(len(c))]
	if p := slot.Load(); p != nil && p.ID == of.ID {
		return p
	}
	p := &plan{Plan: of, escapedName: url.QueryEscape(of.Name)}
	counters := make([]scriptCounter, len(of.Counters))
	for i := range counters {
		counters[i] = newScriptCounter(of, i)
	}
	p.all, p.own, p.others = newPart(0, counters), newPart(0, counters[:of.Own]), newPart(of.Own, counters[of.Own:])
	slot.Store(p)
	return p
}

func newPart(from int, counters []scriptCounter) part {
	p, offset := part{from: from, to: from + len(counters)}, 0
	for i := range counters {
		c := &counters[i]
		c.Offset, p.limits = offset, p.limits+len(c.Limits)
		offset++
		if c.Twin {
			offset++
		}
	}
	text, _ := json.Marshal(counters) // cannot fail on these types
	p.json = string(text)
	return p
}

// A scriptCounter is a store.Counter as the script reads it. A field that is left
// out is nil there.
type scriptCounter struct {
	Offset    int           `json:"offset"` // of its key, among a request's keys
	Format    int           `json:"format"`
	Twin      bool          `json:"twin,omitempty"` // the key's format 1 twin follows it
	Scope     string        `json:"scope,omitempty"`
	Own       bool          `json:"own,omitempty"`
	Shared    bool          `json:"shared,omitempty"`
	Window    int64         `json:"window"`
	Daily     bool          `json:"daily,omitempty"`
	Windows   []int64       `json:"windows"`
	Exact     int           `json:"exact"`
	EarnsFrom int           `json:"earnsFrom,omitempty"` // the smallest Max of a limit that earns
	Limits    []scriptLimit `json:"limits"`
}

type scriptLimit struct {
	Max     int    `json:"max"`
	Per     int64  `json:"per"`
	Earn    int64  `json:"earn,omitempty"`
	Lockout int64  `json:"lockout,omitempty"`
	Name    string `json:"name,omitempty"` // only a lock needs it
}

func newScriptCounter(p *store.Plan, index int) scriptCounter {
	const largestMax = 1 << 52 // Lua's numbers are exact up to here
	c := &p.Counters[index]
	s := scriptCounter{
		Scope: c.Scope, Own: index < p.Own, Format: placeOf(c).format(), Twin: hasTwin(c), Shared: c.Shared,
		Window: c.Window, Daily: c.Daily, Windows: append([]int64{}, c.Windows...), Exact: c.Exact, Limits: []scriptLimit{},
	}
	if s.Format == 1 {
		s.Exact = max(c.Exact, keptUnmerged)
	}
	for _, l := range c.Limits {
		limit := scriptLimit{Max: int(min(int64(l.Max), largestMax)), Per: l.Per, Lockout: l.Lockout, Earn: l.Earn}
		if l.Lockout != 0 {
			limit.Name = l.Name
		}
		if l.Earn > 0 && (s.EarnsFrom == 0 || limit.Max < s.EarnsFrom) {
			s.EarnsFrom = limit.Max
		}
		s.Limits = append(s.Limits, limit)
	}
	return s
}
