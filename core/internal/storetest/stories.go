package storetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/smslimit/smslimit/core"
)

type story struct {
	name string
	test func(*rig)
}

var stories = []story{
	{"200 at once get one send", simultaneousRequests},
	{"200 at once share a budget", simultaneousBudget},
	{"names share nothing", separateNames},
	{"a deploy keeps the counts", deploy},
	{"old and new rules share a key", rollingDeploy},
	{"a lock outlives its rule", renamedRule},
	{"another instance refunds, verifies and resets", otherInstance},
	{"a refund tells sends of one instant apart", twinSends},
	{"a large sliding budget", func(r *rig) { largeBudget(r, core.ByAll, time.Hour) }},
	{"a large daily budget", func(r *rig) { largeBudget(r, core.ByAll, core.CalendarDay) }},
	{"a large Max for one number", func(r *rig) { largeBudget(r, core.ByPhone, time.Hour) }},
	{"a large budget gives sends back", largeBudgetRelease},
}

func number(i int) core.Request {
	return core.Request{Phone: fmt.Sprintf("+86138%08d", i)}
}

// race makes 200 simultaneous requests through two limiters, and counts those allowed.
func (r *rig) race(limiters [2]*core.Limiter, request func(i int) core.Request) int32 {
	var allowed atomic.Int32
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Go(func() {
			if d, err := limiters[i%2].Take(r.Context(), request(i)); err != nil {
				r.Error(err)
			} else if d.Allowed {
				allowed.Add(1)
			}
		})
	}
	wg.Wait()
	return allowed.Load()
}

func simultaneousRequests(r *rig) {
	limiters := [2]*core.Limiter{r.limiter(r.a), r.limiter(r.b)}
	for _, step := range []struct {
		after time.Duration
		want  int32
	}{{0, 1}, {time.Minute - time.Millisecond, 0}, {time.Millisecond, 1}} {
		time.Sleep(step.after)
		if got := r.race(limiters, func(int) core.Request { return number(0) }); got != step.want {
			r.Fatalf("after %s: %d allowed, want %d", step.after, got, step.want)
		}
	}
}

func simultaneousBudget(r *rig) {
	rules := append(core.DefaultRules(), core.Rule{Name: "budget", By: core.ByAll, Max: 7, Per: time.Hour})
	if got := r.race([2]*core.Limiter{r.limiter(r.a, rules...), r.limiter(r.b, rules...)}, number); got != 7 {
		r.Fatalf("%d allowed, want 7", got)
	}
	// The 193 refusals cost their numbers nothing.
	if got := r.race([2]*core.Limiter{r.limiter(r.a), r.limiter(r.b)}, number); got != 193 {
		r.Fatalf("%d allowed without the budget, want 193", got)
	}
}

func separateNames(r *rig) {
	for _, name := range []string{"a", "a:", "{a}", "a}:{", "%7Ba%7D", "登录 a"} {
		rules := core.Rules{{Max: 1, Per: time.Minute}, {By: core.ByAll, Max: 1, Per: time.Minute}}
		l, err := core.New(core.Options{Store: r.a, Name: name, Rules: rules})
		r.must(err)
		r.allowed(l, number(0))
		r.refused(l, number(1), "all-minute", time.Minute)
	}
}

func deploy(r *rig) {
	for i, by := range []core.Scope{core.ByPhone, core.ByAll} {
		hour := func(limit int) core.Rule { return core.Rule{Name: "hour", By: by, Max: limit, Per: time.Hour} }
		for _, limit := range []int{5, 1_000_000, 5} {
			r.allowed(r.limiter(r.a, hour(limit)), number(i))
			time.Sleep(time.Minute)
		}
		r.refused(r.limiter(r.b, hour(2)), number(i), "hour", 58*time.Minute)

		added := r.limiter(r.b, hour(5), core.Rule{Name: "week", By: by, Max: 3, Per: 168 * time.Hour})
		r.refused(added, number(i), "week", 168*time.Hour-3*time.Minute)
		time.Sleep(100 * time.Hour)
		r.refused(added, number(i), "week", 68*time.Hour-3*time.Minute)
	}
}

func rollingDeploy(r *rig) {
	minute := core.Rule{Max: 1, Per: time.Minute}
	old, current := r.limiter(r.a, minute), r.limiter(r.b, minute, core.Rule{Max: 3, Per: core.CalendarDay})
	for _, l := range []*core.Limiter{current, old, old} {
		r.allowed(l, number(0))
		time.Sleep(time.Hour)
	}
	r.refused(current, number(0), "day", 20*time.Hour)
}

func renamedRule(r *rig) {
	before := r.limiter(r.a, core.Rule{Name: "旧 \"rule\"", Max: 1, Per: time.Minute, Lockout: time.Hour})
	r.allowed(before, number(0))
	r.take(before, number(0))
	time.Sleep(10 * time.Minute)
	r.refused(r.limiter(r.b), number(0), "旧 \"rule\"", 50*time.Minute)
}

func otherInstance(r *rig) {
	rules := append(core.DefaultRules(), core.Rule{Name: "device", By: "device", Max: 1, Per: time.Hour, Unverified: true})
	a, b := r.limiter(r.a, rules...), r.limiter(r.b, rules...)
	on := func(i int) core.Request {
		return core.Request{Phone: number(i).Phone, Keys: map[string]string{"device": "{x}\n"}}
	}
	canceled, cancel := context.WithCancel(r.Context())
	cancel()

	r.must(b.Refund(canceled, r.allowed(a, on(0))))
	r.allowed(a, on(0))
	r.refused(a, on(1), "device", time.Hour)
	r.must(b.Verified(canceled, on(0).Phone))
	r.allowed(a, on(1))
	r.must(b.Verified(canceled, on(0).Phone))
	r.refused(a, on(2), "device", time.Hour)

	r.refused(a, on(0), "device", time.Hour) // the longer of its two waits
	r.must(b.Reset(r.Context(), on(0)))
	time.Sleep(250 * time.Millisecond)
	r.allowed(a, on(0))
}

func twinSends(r *rig) {
	l := r.limiter(r.a, core.Rule{Max: 2, Per: time.Minute})
	first := r.allowed(l, number(0))
	r.allowed(l, number(0))
	r.must(l.Refund(r.Context(), first))
	r.allowed(l, number(0))
	r.must(l.Refund(r.Context(), first))
	r.refused(l, number(0), "minute", time.Minute)
}

// largeBudget checks the three promises for a Max above 100, beside an exact rule on the same key.
func largeBudget(r *rig, by core.Scope, per time.Duration) {
	const limit, burst = 180, 3
	window := per
	if per == core.CalendarDay {
		window = 24 * time.Hour
	}
	l := r.limiter(r.a, core.Rule{Name: "large", By: by, Max: limit, Per: per}, core.Rule{Name: "burst", By: by, Max: burst, Per: window / 500})
	rng := rand.New(rand.NewPCG(3, 4))
	var sends []time.Time
	since := func(t time.Time) int {
		return len(sends) - sort.Search(len(sends), func(i int) bool { return sends[i].After(t) })
	}
	refusals, waited := 0, false
	for range 700 {
		now := time.Now()
		counting, late := since(now.Add(-window)), since(now.Add(-window-window/60))
		if per == core.CalendarDay {
			counting = since(now.Truncate(window).Add(-1))
			late = counting
		}
		recent := since(now.Add(-window / 500))
		d := r.take(l, number(0))
		switch {
		case d.Allowed && (counting >= limit || recent >= burst):
			r.Fatalf("allowed with %d and %d sends counting", counting, recent)
		case !d.Allowed && (waited || late < limit && recent < burst):
			r.Fatalf("%v with %d and %d sends counting; waited for the hint: %t", d, late, recent, waited)
		case d.Allowed:
			sends = append(sends, now)
		case d.Rule == "large":
			refusals++
		}
		if waited = !d.Allowed && rng.IntN(8) == 0; waited {
			time.Sleep(d.RetryAfter)
		} else {
			time.Sleep(time.Duration(rng.Int64N(window.Milliseconds()/200)) * time.Millisecond)
		}
	}
	if refusals == 0 {
		r.Fatal("the large rule never filled")
	}
}

func largeBudgetRelease(r *rig) {
	l := r.limiter(r.a, core.Rule{Name: "budget", By: core.ByAll, Max: 1000, Per: time.Hour, Unverified: true})
	var decisions []core.Decision
	for i := range 160 {
		decisions = append(decisions, r.allowed(l, number(i)))
		time.Sleep(7 * time.Second)
	}
	for i, d := range decisions[:120] {
		r.must(l.Verified(r.Context(), d.Phone))
		if i%3 == 0 {
			r.must(l.Refund(r.Context(), d))
		}
	}
	if status, err := l.Status(r.Context(), number(0)); err != nil || status[0].Used != 40 {
		r.Fatalf("got %+v, %v; want 40 used", status, err)
	}
}
