package bench

import (
	"net/http"
	"testing"
	"time"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/internal/redistest"
	"github.com/smslimit/smslimit/nethttp"
)

func TestPurposes(t *testing.T) {
	purposes := []string{"login", "reset"}
	rules := core.Rules{
		{Max: 1, Per: time.Minute, Purpose: "login"},
		{Max: 2, Per: time.Hour, Purpose: "reset"},
		{Max: 10, Per: core.CalendarDay},
	}
	on := func(n int, limiter func(*testing.T, core.Rules) *core.Limiter) []contender {
		number := numbers(n)
		return []contender{
			{"smslimit, default rules", n, func(t *testing.T) op { return newNumbers(number)(taking(limiter(t, nil))) }},
			{"smslimit, two purposes and a limit on both", n, func(t *testing.T) op {
				l := limiter(t, rules)
				return func(i int) bool {
					return must(l.Take(ctx, core.Request{Phone: number(i), Purpose: purposes[i%2]})).Allowed
				}
			}},
		}
	}
	load{callers: 1}.compare(t, "Purposes in memory, one caller", on(100_000, func(_ *testing.T, rules core.Rules) *core.Limiter {
		return must(core.New(core.Options{Rules: rules}))
	})...)

	s := redistest.Start(t)
	load{200, true}.compare(t, "Purposes on Redis, 200 callers", on(30_000, func(t *testing.T, rules core.Rules) *core.Limiter {
		s.Do("flushall")
		return limiterOn(connections[0].open(t, s.Addr), rules)
	})...)
}

func TestAllow(t *testing.T) {
	const n = 100_000
	number := numbers(n)
	inHandler := func(name string, build func(*core.Limiter) gate) contender {
		return contender{name, n, func(*testing.T) op {
			allowed := build(must(core.New(core.Options{})))
			return posting(frameworks[0].build(nil, allowed), "", func(i int, r *http.Request) string {
				r.URL.RawQuery = number(i) // as if the handler had bound it
				return ""
			})
		}}
	}
	load{callers: 1}.compare(t, "Limiting inside a handler, whole request",
		inHandler("smslimit, Guard.Allow", func(l *core.Limiter) gate {
			guard := nethttp.NewGuard(nethttp.Config{Limiter: l})
			return func(w http.ResponseWriter, r *http.Request) bool {
				_, ok := guard.Allow(w, r, core.Request{Phone: r.URL.RawQuery})
				return ok
			}
		}),
		inHandler("smslimit, Take", func(l *core.Limiter) gate {
			return func(_ http.ResponseWriter, r *http.Request) bool {
				return must(l.Take(ctx, core.Request{Phone: r.URL.RawQuery})).Allowed
			}
		}),
		inHandler("no limiter", func(*core.Limiter) gate { return nil }))
}
