package bench

import (
	"testing"
	"testing/synctest"
	"time"

	ululememory "github.com/ulule/limiter/v3/drivers/store/memory"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/internal/redistest"
)

// limiterWithHistory writes the past in fake time, set to end at the real present.
func limiterWithHistory(t *testing.T, rules core.Rules, p population) *core.Limiter {
	l := must(core.New(core.Options{Name: "login", Store: core.NewMemoryStore(0), Rules: rules}))
	start := time.Now().Add(-fullHistory)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(start))
		for i, u := range p.past {
			d := must(l.Take(ctx, u.Request))
			if entersCode(i) {
				redistest.Must(t, l.Verified(ctx, d.Phone))
			}
			time.Sleep(fullHistory / historySends)
		}
	})
	last := p.past[len(p.past)-1].Request
	if hour := must(l.Status(ctx, last))[1]; hour.Used == 0 || hour.FreesIn > time.Hour {
		t.Fatalf("the history does not end now: %+v", hour)
	}
	return l
}

func TestMemoryPreset(t *testing.T) {
	for _, p := range []population{inChina(), inBritain()} {
		region := p.next[0].region
		rules := roomyPreset(region)
		load{callers: 1}.compare(t, "Memory, PumpingRules with history, "+region+" numbers",
			contender{"smslimit", newUsers, func(t *testing.T) op {
				l := limiterWithHistory(t, rules, p)
				return func(i int) bool { return must(l.Take(ctx, p.next[i].Request)).Allowed }
			}},
			contender{"ulule/limiter", newUsers, func(*testing.T) op {
				allowed := onePerRule(peerRules(rules, region), func(r rule) allow { return ululeOn(ululememory.NewStore(), r) })
				for _, u := range p.within(time.Hour) {
					allowed(&u)
				}
				return func(i int) bool { return allowed(&p.next[i]) }
			}})
	}
}
