package redisstore_test

import (
	"testing"
	"time"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/redisstore"
	"github.com/smslimit/smslimit/internal/redistest"
)

func TestTwinsCountWhileTheirSlotMigrates(t *testing.T) {
	redistest.LongOnly(t)
	t.Parallel()
	c := redistest.StartCluster(t, 2)
	client, noon := c.Client(t), time.Date(2000, 1, 2, 12, 0, 0, 0, time.UTC)
	for _, k := range readRelease1(t).Keys {
		must(t, client.Set(t.Context(), k.Key, k.Value, k.TTL).Err())
	}
	l := limiterOn(t, client, core.Options{Rules: release1Rules, Timeout: ampleTimeout}, redisstore.WithClock(func() time.Time { return noon }))
	expect(t, l, busyIP.request(), true)
	before := usedByRule(t, l, newcomer)

	c.Migrate("{login}", 1+int(client.DBSize(t.Context()).Val())/20, func() {
		for _, refused := range []caller{lockedIP, fullUser, foreigner, {newcomer.Phone, busyIP.IP, newcomer.Account}} {
			expect(t, l, refused.request(), false)
		}
		must(t, l.Refund(t.Context(), expect(t, l, newcomer.request(), true)))
		expectChange(t, l, newcomer, before, nil)
	})
}

func TestPurposesAndOwnersWhileTheirSlotMigrates(t *testing.T) {
	redistest.LongOnly(t)
	t.Parallel()
	c := redistest.StartCluster(t, 2)
	client := c.Client(t)
	l := limiterOn(t, client, core.Options{Timeout: ampleTimeout, Rules: core.Rules{
		{Name: "login", Purpose: "login", Max: 1, Per: time.Hour}, {Name: "reset", Purpose: "reset", Max: 9, Per: time.Hour},
		{Name: "unverified", Max: 2, Per: time.Hour, Unverified: true}, {Name: "any", Max: 99, Per: time.Hour},
	}})
	stranger := func(purpose string) core.Request { return core.Request{Phone: number(0).Phone, Purpose: purpose} }
	owner := func(purpose string) core.Request {
		return core.Request{Phone: number(0).Phone, Purpose: purpose, Owner: true}
	}
	expect(t, l, owner("login"), true)
	expect(t, l, stranger("login"), true)

	c.Migrate(append(keysOf(t, c[0]), keysOf(t, c[1])...)[0], 1, func() {
		expect(t, l, stranger("login"), false)
		expect(t, l, owner("login"), false)
		must(t, l.Refund(t.Context(), expect(t, l, owner("reset"), true)))
		time.Sleep(2 * time.Millisecond) // Verified tells the latest send by its time
		d := expect(t, l, stranger("reset"), true)
		expect(t, l, stranger("reset"), false)
		must(t, l.Verified(t.Context(), d.Phone))
		must(t, l.Refund(t.Context(), d))
		expectUsed(t, l, stranger("login"), 1)
	})
}
