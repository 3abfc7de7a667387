package redisstore_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/internal/redistest"
)

// An opaque client could be anything, so the store decides in steps, as on Cluster.
type opaque struct{ redis.UniversalClient }

// takeInterrupted runs between after the number's step of a Take, and before the budget's.
func takeInterrupted(t *testing.T, client *redis.Client, o core.Options, r core.Request, between func()) core.Decision {
	client.AddHook(tap(func(cmds []redis.Cmder) {
		if key := cmds[0].Args()[3].(*string); strings.HasPrefix(*key, "sms:1:{") && between != nil {
			between()
			between = nil
		}
	}))
	d, err := limiterOn(t, opaque{client}, o).Take(t.Context(), r)
	must(t, err)
	return d
}

func TestAStepOvertakenAtMidnightStillSeesItsDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, connect := redistest.Fake(t)
		o := core.Options{Rules: core.Rules{{By: core.ByAll, Max: 2, Per: core.CalendarDay}}}
		other := limiterOn(t, opaque{connect()}, o)
		expect(t, other, number(0), true)
		expect(t, other, number(1), true)
		time.Sleep(24*time.Hour - time.Millisecond)
		if d := takeInterrupted(t, connect(), o, number(2), func() {
			time.Sleep(time.Millisecond)
			expect(t, other, number(3), true)
		}); d.Allowed {
			t.Error("a third send was allowed for the first day")
		}
	})
}

func TestAnUndoneSendLeavesNoKeyAndNoLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, connect := redistest.Fake(t)
		o := core.Options{Rules: core.Rules{{Max: 1, Per: time.Minute, Lockout: core.RestOfDay}, {By: core.ByAll, Max: 1, Per: time.Minute}}}
		other := limiterOn(t, opaque{connect()}, o)
		expect(t, other, number(0), true)
		d := takeInterrupted(t, connect(), o, number(1), func() { expect(t, other, number(1), false) })
		if keys := server.Keys(); d.Allowed || len(keys) != 2 {
			t.Errorf("got %v, and the keys %q", d, keys)
		}
		time.Sleep(time.Minute)
		expect(t, other, number(1), true)
	})
}
