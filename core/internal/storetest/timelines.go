package storetest

import (
	_ "embed"
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/smslimit/smslimit/core"
)

//go:embed testdata/timelines.json
var timelinesJSON []byte

type timeline struct {
	Name, Location string
	Start          time.Time
	Rules          []struct {
		Name, Per, Lockout string
		Max                int
	}
	Steps []struct {
		At              float64
		Allowed, Locked bool
		Rule            string
		RetryAfter      float64 `json:"retry_after"`
		RefundStep      *int    `json:"refund_step"`
	}
}

func timelines(t *testing.T) (lines []timeline) {
	if err := json.Unmarshal(timelinesJSON, &lines); err != nil {
		t.Fatal(err)
	}
	return lines
}

func (line timeline) play(r *rig) {
	duration := func(text string) time.Duration {
		if d, ok := map[string]time.Duration{"": 0, "CalendarDay": core.CalendarDay, "RestOfDay": core.RestOfDay}[text]; ok {
			return d
		}
		d, err := time.ParseDuration(text)
		r.must(err)
		return d
	}
	seconds := func(s float64) time.Duration { return time.Duration(math.Round(s*1000)) * time.Millisecond }

	var rules core.Rules
	for _, rule := range line.Rules {
		rules = append(rules, core.Rule{Name: rule.Name, Max: rule.Max, Per: duration(rule.Per), Lockout: duration(rule.Lockout)})
	}
	l := r.limiterIn(line.Location, r.a, rules)
	decisions := make([]core.Decision, len(line.Steps))
	for i, step := range line.Steps {
		time.Sleep(time.Until(line.Start.Add(seconds(step.At))))
		if step.RefundStep != nil {
			r.must(l.Refund(r.Context(), decisions[*step.RefundStep]))
			continue
		}
		d := r.take(l, number(0))
		if d.Allowed != step.Allowed || d.Locked != step.Locked || d.Rule != step.Rule || d.RetryAfter != seconds(step.RetryAfter) {
			r.Fatalf("step %d: got %v, want %+v", i, d, step)
		}
		decisions[i] = d
	}
}
