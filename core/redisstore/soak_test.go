package redisstore_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/internal/redistest"
)

var soak = flag.Bool("soak", false, "run the 30 s soak test")

func TestSoak(t *testing.T) {
	if !*soak {
		t.Skip("needs -soak")
	}
	const callers, numbers, duration = 200, 300, 30 * time.Second
	rules := core.Rules{
		{Name: "second", Max: 1, Per: time.Second},
		{Name: "ten", Max: 3, Per: 10 * time.Second, Lockout: 2 * time.Second},
		{Name: "block", By: core.ByPrefix, Max: 20, Per: 2 * time.Second},
		{Name: "all", By: core.ByAll, Max: 300, Per: 5 * time.Second},
	}
	cluster := redistest.StartCluster(t, 3)
	proxies, dial := dialThrough(t, cluster)
	for _, p := range proxies {
		p.Spoil(func() redistest.Fault {
			n := rand.IntN(2000)
			return redistest.Fault{Lose: n < 1, Reset: n >= 1 && n < 20, Delay: time.Duration(max(0, n-1980)) * 5 * time.Millisecond}
		})
	}
	var limiters []*core.Limiter
	for range 4 {
		client := redistest.Closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), Dialer: dial}))
		limiters = append(limiters, limiterOn(t, client, core.Options{Rules: rules}))
	}

	// A send was decided at some point from asked to answered.
	type send struct{ asked, answered time.Time }
	var (
		mu               sync.Mutex
		sends            = map[core.Scope]map[string][]send{core.ByPhone: {}, core.ByPrefix: {}, core.ByAll: {}}
		refused, errored atomic.Int64
		wg               sync.WaitGroup
	)
	end := time.Now().Add(duration)
	for caller := range uint64(callers) {
		wg.Go(func() {
			rng, l := rand.New(rand.NewPCG(caller, 0)), limiters[caller%4]
			for ; time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
				i, asked := rng.IntN(numbers), time.Now()
				d, err := l.Take(t.Context(), number(i%8*10_000+i))
				switch s := (send{asked, time.Now()}); {
				case errors.Is(err, core.ErrUnavailable):
					errored.Add(1)
				case err != nil:
					t.Error(err)
				case !d.Allowed:
					refused.Add(1)
				case rng.IntN(10) == 0:
					_, _ = l.Refund(t.Context(), d), l.Refund(t.Context(), d)
				default:
					mu.Lock()
					for scope, key := range map[core.Scope]string{core.ByPhone: d.Phone, core.ByPrefix: fmt.Sprint(i % 8), core.ByAll: ""} {
						sends[scope][key] = append(sends[scope][key], s)
					}
					mu.Unlock()
				}
			}
		})
	}
	for round := 0; time.Until(end) > 5*time.Second; round++ {
		time.Sleep(2 * time.Second)
		cluster[round%3].Do("script", "flush")
		if round%3 == 1 {
			cluster.Migrate("{login}", 1, func() { time.Sleep(200 * time.Millisecond) })
		}
	}
	wg.Wait()

	for _, rule := range rules {
		fullest := 0
		for _, list := range sends[rule.By] {
			for _, first := range list {
				surelyWithin := slices.DeleteFunc(slices.Clone(list), func(s send) bool {
					return s.asked.Before(first.asked) || s.answered.Sub(first.asked) >= rule.Per-time.Millisecond
				})
				fullest = max(fullest, len(surelyWithin))
			}
		}
		if t.Logf("%s: the fullest window has %d of %d", rule.Name, fullest, rule.Max); fullest > rule.Max || fullest < rule.Max/2 {
			t.Errorf("%s was exceeded, or hardly tested", rule.Name)
		}
	}
	for _, s := range cluster {
		for _, key := range keysOf(t, s) {
			if s.Admin.PTTL(t.Context(), key).Val() == -1 {
				t.Errorf("%s has no expiry", key)
			}
		}
	}
	if t.Logf("%d sent, %d refused, %d unavailable", len(sends[core.ByAll][""]), refused.Load(), errored.Load()); errored.Load() == 0 {
		t.Error("no fault reached a caller")
	}
}
