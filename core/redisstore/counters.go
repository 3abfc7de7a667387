package redisstore

import (
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/smslimit/smslimit/core"
)

// encodedCounters gives the script its counters as JSON. It keeps the latest
// encoding, as nearly every run needs the same.
type encodedCounters struct{ latest atomic.Pointer[encoding] }

type encoding struct {
	first *core.Counter
	width int
	json  string
}

func (e *encodedCounters) of(c *call) *string {
	if c.counters == nil {
		return new(string)
	}
	latest := e.latest.Load()
	if latest == nil || latest.first != c.first || latest.width != c.width {
		latest = &encoding{c.first, c.width, encodeCounters(c.counters)}
		e.latest.Store(latest)
	}
	return &latest.json
}

func encodeCounters(counters []core.Counter) string {
	type limit struct {
		Name    string `json:"name"`
		Max     int    `json:"max"`
		Per     int64  `json:"per"`
		Lockout int64  `json:"lockout"`
	}
	type counter struct {
		Scope  core.Scope `json:"scope"`
		Window int64      `json:"window"`
		Daily  bool       `json:"daily"`
		Limits []limit    `json:"limits"`
	}
	millis := func(d time.Duration) int64 { return max(d.Milliseconds(), -1) } // -1 follows the calendar
	encoded := make([]counter, len(counters))
	for i, c := range counters {
		encoded[i] = counter{c.Scope, millis(c.Window), c.Daily, make([]limit, len(c.Limits))}
		for j, l := range c.Limits {
			encoded[i].Limits[j] = limit{l.Name, l.Max, millis(l.Per), millis(l.Lockout)}
		}
	}
	text, _ := json.Marshal(encoded) // cannot fail on these types
	return string(text)
}
