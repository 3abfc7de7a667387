package redisstore_test

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/redisstore"
	"github.com/smslimit/smslimit/internal/redistest"
)

func TestKeysHoldNoPersonalDataAndExpire(t *testing.T) {
	s := redistest.Start(t)
	r := core.Request{Phone: "+8613800138000", IP: netip.MustParseAddr("192.0.2.1"), Keys: map[string]string{"account": "ann@example.com"}}
	r.Purpose = "login"
	rules := append(core.DefaultRules(), core.Rule{Max: 3, Per: time.Hour, Unverified: true}, core.Rule{Max: 3, Per: time.Hour, Purpose: "login"})
	for _, by := range []core.Scope{"account", core.ByIP, core.ByNetwork, core.ByPrefix, core.ByAll} {
		rules = append(rules, core.Rule{By: by, Max: 1, Per: 24 * time.Hour})
	}
	for _, secret := range []string{"", "one", "two"} {
		var options []redisstore.Option
		if secret != "" {
			options = append(options, redisstore.WithSecret([]byte(secret)))
		}
		expect(t, limiterOn(t, s.Client(), core.Options{Timeout: ampleTimeout, Rules: rules}, options...), r, true)
	}
	keys := keysOf(t, s)
	if len(keys) != 3*8 {
		t.Errorf("%d keys, want 8 for each secret", len(keys))
	}
	for _, key := range keys {
		stored, ttl := key+s.Admin.Get(t.Context(), key).Val(), s.Admin.PTTL(t.Context(), key).Val()
		leaks := slices.ContainsFunc([]string{"1380", "192.0", "ann@"}, func(part string) bool { return strings.Contains(stored, part) })
		if !strings.HasPrefix(key, "sms:") || leaks || ttl < 59*time.Minute || ttl > 24*time.Hour {
			t.Errorf("%q expires in %s", stored, ttl)
		}
	}
}

func TestNoWriteShortensAnExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := redistest.Fake(t)
		expect(t, limiterOn(t, client(), core.Options{}), number(0), true)
		key := server.Keys()[0]
		server.SetTTL(key, 100*time.Hour)
		l := limiterOn(t, client(), core.Options{Rules: core.Rules{{Max: 2, Per: time.Second, Lockout: time.Minute}}})
		d := expect(t, l, number(0), true)
		expect(t, l, number(0), false)
		if must(t, l.Refund(t.Context(), d)); server.TTL(key) != 100*time.Hour {
			t.Errorf("the key now expires in %s", server.TTL(key))
		}
	})
}

func TestTheServersClockDecides(t *testing.T) {
	for _, skew := range []time.Duration{-7 * time.Minute, 7 * time.Minute, 1000 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			server, client := redistest.Fake(t)
			l := limiterOn(t, client(), core.Options{Rules: core.Rules{{Max: 1, Per: core.CalendarDay}}})
			midnight := time.Now().Add(24 * time.Hour)
			if skew > time.Hour {
				midnight = midnight.Add(skew).Truncate(24 * time.Hour)
			} else {
				time.Sleep(time.Until(midnight.Add(skew)))
			}
			for _, step := range []struct {
				at, wait time.Duration
				allowed  bool
			}{{-time.Minute, time.Minute, true}, {-time.Millisecond, time.Millisecond, false}, {0, 24 * time.Hour, true}} {
				server.SetTime(midnight.Add(step.at))
				if d := expect(t, l, number(0), step.allowed); d.RetryAfter != step.wait {
					t.Errorf("skew %s, at %s: got %v", skew, step.at, d)
				}
				time.Sleep(time.Second)
			}
		})
	}
}

func TestRoundTrips(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, connect := redistest.Fake(t)
		client, trips := connect(), atomic.Int32{}
		client.AddHook(tap(func([]redis.Cmder) { trips.Add(1) }))
		l := limiterOn(t, client, core.Options{Rules: core.PumpingRules(1000, "CN")})
		from := func(i int) core.Request { return core.Request{Phone: number(i).Phone, IP: netip.IPv6Loopback()} }
		expectTrips := func(what string, want int32) {
			t.Helper()
			if got := trips.Swap(0); got != want {
				t.Errorf("%s took %d round trips, want %d", what, got, want)
			}
		}
		expect(t, l, from(0), true)
		expectTrips("a decision in two steps, while the server is checked", 2)
		expect(t, l, from(1), true)
		expectTrips("a decision on many keys", 1)

		for i := range 1000 {
			if d := expect(t, l, from(1), false); d.RetryAfter != time.Minute-time.Duration(i)*time.Millisecond {
				t.Fatalf("after %d ms: %v", i, d)
			}
			time.Sleep(time.Millisecond)
		}
		expectTrips("a second's flood", 16+7) // to see that it is one, and to renew the refusal
	})
}

func TestWiringMistakesPanic(t *testing.T) {
	for name, wire := range map[string]func(){
		"a nil client":    func() { redisstore.New((*redis.Client)(nil)) },
		"an empty secret": func() { redisstore.WithSecret([]byte("")) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			wire()
		})
	}
}

type failingHook struct {
	tap
	err error
}

func (h failingHook) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(context.Context, []redis.Cmder) error { return h.err }
}

func TestAHookThatFailsThePipeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, connect := redistest.Fake(t)
		client, open := connect(), errors.New("circuit open")
		client.AddHook(failingHook{err: open})
		if err := expectUnavailable(t, limiterOn(t, client, core.Options{}), number(0)); !errors.Is(err, open) {
			t.Errorf("got %v", err)
		}
	})
}

func TestOneCallersTroubleIsItsOwn(t *testing.T) {
	t.Parallel()
	s := redistest.Start(t)
	client := s.Client()
	var gate sync.RWMutex
	client.AddHook(tap(func([]redis.Cmder) { gate.RLock(); gate.RUnlock() })) //nolint:staticcheck // waits at the gate
	l := limiterOn(t, client, core.Options{Timeout: time.Minute})

	damage := []func(key, value string){
		func(key, _ string) { s.Do("del", key); s.Do("lpush", key, "x") },
		func(key, _ string) { s.Do("set", key, "not a record, though long enough") },
		func(key, value string) { s.Do("set", key, value[:len(value)-1]) },
		func(key, value string) { s.Do("set", key, value[:14]+"\xff\xff\xff\xff\xff\xff"+value[20:]) },
		func(key, value string) { s.Do("set", key, value[:20]+"\xff"+value[21:]) },
	}
	for i, spoil := range damage {
		before := keysOf(t, s)
		expect(t, l, number(i), true)
		key := slices.DeleteFunc(keysOf(t, s), func(k string) bool { return slices.Contains(before, k) })[0]
		spoil(key, s.Admin.Get(t.Context(), key).Val())
	}

	// With the gate shut, the calls queue up and share batches.
	gate.Lock()
	var wg, gaveUp sync.WaitGroup
	for i := range 100 {
		wg.Go(func() {
			if d, err := l.Take(t.Context(), number(i)); d.Allowed != (i >= len(damage)) || !d.Allowed && !errors.Is(err, core.ErrUnavailable) {
				t.Errorf("number %d: %v, %v", i, d, err)
			}
		})
		gaveUp.Go(func() {
			// With a deadline, a slow machine's queue could give the call up first.
			ctx, cancel := context.WithCancel(t.Context())
			defer time.AfterFunc(20*time.Millisecond, cancel).Stop()
			if _, err := l.Take(ctx, number(1000+i)); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v after giving up", err)
			}
		})
	}
	gaveUp.Wait()
	gate.Unlock()
	wg.Wait()

	for i := range damage {
		must(t, l.Reset(t.Context(), number(i)))
		expect(t, l, number(i), true)
	}
}

func TestALargeBudgetsKeyStaysSmall(t *testing.T) {
	t.Parallel()
	s, now := redistest.Start(t), time.Date(2027, 3, 1, 1, 0, 0, 0, time.UTC)
	sizeAt := func(limit int) int64 {
		s.Do("flushall")
		o := core.Options{Timeout: ampleTimeout, Rules: core.Rules{{Max: limit, Per: time.Hour}}}
		l := limiterOn(t, s.Client(), o, redisstore.WithClock(func() time.Time { return now }))
		for range 3000 {
			now = now.Add(2 * time.Second)
			_, err := l.Take(t.Context(), number(0))
			must(t, err)
		}
		return s.Admin.StrLen(t.Context(), keysOf(t, s)[0]).Val()
	}
	if small, large := sizeAt(100), sizeAt(1_000_000); large > small*3/2 {
		t.Errorf("%d B with a Max of 1,000,000, and %d B with 100", large, small)
	}
}
