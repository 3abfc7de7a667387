package redisstore_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/internal/redistest"
)

// withSkew starts a server whose clock is ahead of the bubble's by what skew returns.
func withSkew(t *testing.T, skew func() time.Duration) redistest.Dialer {
	server := redistest.StartFake(t)
	return redistest.Intercept(server.Dial, func(_ redistest.Command, forward func() redistest.Reply) redistest.Reply {
		server.SetTime(time.Now().Add(skew()))
		return forward()
	})
}

// skewedShards is a proxy whose shards' clocks are behind, right and ahead.
func skewedShards(t *testing.T, skew time.Duration) redistest.Dialer {
	var shards []redistest.Dialer
	for _, skew := range []time.Duration{-skew, 0, skew} {
		shards = append(shards, withSkew(t, func() time.Duration { return skew }))
	}
	return redistest.ShardingProxy(shards...)
}

func eachSkew(t *testing.T, test func(t *testing.T, skew time.Duration)) {
	for _, skew := range []time.Duration{3 * time.Second, -5 * time.Minute} {
		t.Run(fmt.Sprint(skew), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, skew) })
		})
	}
}

// The bubble starts at midnight, so the shards do not even agree on the day.
func TestShardsWhoseClocksDifferServeEverybody(t *testing.T) {
	eachSkew(t, func(t *testing.T, skew time.Duration) {
		l := warmLimiter(t, connectedClient(t, skewedShards(t, skew), 40*time.Millisecond), roomyScopes)
		if tr := offer(t, l, 300, 400*time.Millisecond, visitor); tr.failed+tr.refused > 0 {
			t.Error(tr)
		}
	})
}

func TestSendsAreTakenBackAcrossClocks(t *testing.T) {
	eachSkew(t, func(t *testing.T, skew time.Duration) {
		l := limiterOn(t, skewedShards(t, skew).Client(t), core.Options{Rules: core.Rules{
			{Max: 1, Per: time.Hour}, {By: core.ByIP, Max: 1, Per: time.Hour}, {By: core.ByAll, Max: 9, Per: time.Hour, Unverified: true},
		}})
		for i := range 8 {
			must(t, l.Refund(t.Context(), expect(t, l, visitor(i), true)))
			expectUsed(t, l, visitor(i), 0)
			must(t, l.Verified(t.Context(), expect(t, l, visitor(i), true).Phone))
			expect(t, l, core.Request{Phone: visitor(100 + i).Phone, IP: visitor(i).IP}, false)
			expectUsed(t, l, visitor(100+i), 0)
			time.Sleep(time.Second)
		}
	})
}

func TestRefundingAnExpiredSendFreesNoOtherAcrossClocks(t *testing.T) {
	eachSkew(t, func(t *testing.T, skew time.Duration) {
		l := limiterOn(t, skewedShards(t, skew).Client(t), core.Options{Rules: core.Rules{
			{Max: 1, Per: 24 * time.Hour}, {By: core.ByAll, Max: 1, Per: time.Second},
		}})
		expired := expect(t, l, number(0), true)
		for i := 1; i < 16; i++ {
			time.Sleep(expect(t, l, number(99), false).RetryAfter)
			live := expect(t, l, number(i), true)
			must(t, l.Refund(t.Context(), expired))
			expired = live
		}
	})
}

func TestAServersClockJumpsUnderLoad(t *testing.T) {
	eachSkew(t, func(t *testing.T, jump time.Duration) {
		jumpAt := time.Now().Add(time.Hour)
		server := withSkew(t, func() time.Duration {
			if time.Now().Before(jumpAt) {
				return 0
			}
			return jump
		})
		time.Sleep(time.Hour - time.Minute)
		l := warmLimiter(t, connectedClient(t, server, 40*time.Millisecond), roomyScopes)
		time.Sleep(time.Until(jumpAt) - 200*time.Millisecond)
		if tr := offer(t, l, 500, 400*time.Millisecond, func(i int) core.Request { return visitor(i % 150) }); tr.allowed != 150 || tr.failed > 0 {
			t.Error(tr)
		}
	})
}

func TestMidnightUnderLoad(t *testing.T) {
	for _, roundTrip := range []time.Duration{40 * time.Millisecond, 200 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			midnight := time.Now().Add(24 * time.Hour)
			time.Sleep(24*time.Hour - time.Minute)
			l := warmLimiter(t, connectedClient(t, redistest.StartFake(t).Dial, roundTrip), core.Rules{{Max: 1, Per: core.CalendarDay}})
			awaitService(t, l, visitor(0)) // the store learns the round trip from its second request
			time.Sleep(time.Until(midnight) - 500*time.Millisecond)
			if tr := offer(t, l, 200, time.Second, func(i int) core.Request { return visitor(i % 50) }); tr.allowed != 2*50 || tr.failed > 0 {
				t.Errorf("at a round trip of %s: %v", roundTrip, tr)
			}
		})
	}
}
