package storetest

import (
	"math/rand/v2"
	"time"

	"github.com/smslimit/smslimit/core"
)

// A pastSend is what an exact count knows of a send.
type pastSend struct {
	core.Decision
	at                 time.Time
	refunded, verified bool
}

type history []*pastSend

// since counts the sends of rule from the given time on, and the verified ones that it left out.
func (h history) since(rule core.Rule, from time.Time) (sends, verified int) {
	for _, s := range h {
		switch {
		case s.at.Before(from):
		case s.verified && rule.Unverified:
			verified++
		case !s.refunded:
			sends++
		}
	}
	return sends, verified
}

// expectClose holds a rule's status between the exact count and one that is Per/60 late.
func (h history) expectClose(r *rig, rule core.Rule, got core.RuleStatus) {
	r.Helper()
	exact := time.Now().Add(-rule.Per + time.Millisecond)
	late := exact.Add(-rule.Per / 60)
	switch {
	case rule.Per == core.CalendarDay:
		exact = time.Now().Truncate(24 * time.Hour)
		late = exact
	case rule.Max <= 100 && rule.Earn == 0:
		late = exact
	}
	least, leastVerified := h.since(rule, exact)
	most, mostVerified := h.since(rule, late)
	allows := func(verified int) int { return rule.Max + int(rule.Earn*float64(verified)) }
	if got.Used < least || got.Used > most || got.Max < allows(leastVerified) || got.Max > allows(mostVerified) {
		r.Fatalf("at %s got %+v, want %d to %d used of %d to %d", time.Now().UTC(), got, least, most, allows(leastVerified), allows(mostVerified))
	}
}

func longHistory(r *rig) {
	rules := core.Rules{
		{Name: "minute", By: core.ByAll, Max: 30, Per: time.Minute},
		{Name: "hour", By: core.ByAll, Max: 150, Per: time.Hour},
		{Name: "day", By: core.ByAll, Max: 900, Per: core.CalendarDay},
		{Name: "earning-10m", By: core.ByAll, Max: 40, Per: 10 * time.Minute, Unverified: true, Earn: 0.5},
		{Name: "earning-3h", By: core.ByAll, Max: 120, Per: 3 * time.Hour, Unverified: true, Earn: 1.5},
		{Name: "earning-day", By: core.ByAll, Max: 400, Per: core.CalendarDay, Unverified: true, Earn: 1},
	}
	l, rng := r.limiter(r.a, rules...), rand.New(rand.NewPCG(1, 1))
	time.Sleep(21 * time.Hour)

	var sends history
	for i := range int(Seeds(400, 1500)) {
		time.Sleep(pick(rng, 0, time.Millisecond, time.Second, 5*time.Second, 20*time.Second, 2*time.Minute))
		if d := r.take(l, number(i)); d.Allowed {
			sends = append(sends, &pastSend{Decision: d, at: time.Now()})
		}
		switch old := sends[max(0, len(sends)-1-rng.IntN(pick(rng, 3, 300)))]; rng.IntN(5) {
		case 0:
			r.must(l.Refund(r.Context(), old.Decision))
			old.refunded = true
		case 1, 2:
			r.must(l.Verified(r.Context(), old.Phone))
			old.verified = old.verified || !old.refunded
		}
		status, err := l.Status(r.Context(), number(i))
		r.must(err)
		for j, rule := range rules {
			sends.expectClose(r, rule, status[j])
		}
	}
}
