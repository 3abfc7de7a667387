package redisstore_test

import (
	"context"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/redisstore"
	"github.com/smslimit/smslimit/internal/redistest"
)

func sameVisitor(int) core.Request { return visitor(0) }

// A lock is due once the short rule has room. That may be while a renewal is on its way.
func TestAFloodDoesNotEscapeItsLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slowPeeks := redistest.Intercept(redistest.StartFake(t).Dial, func(c redistest.Command, forward func() redistest.Reply) redistest.Reply {
			if slices.Contains(c, "peek") {
				time.Sleep(50 * time.Millisecond)
			}
			return forward()
		})
		l := warmLimiter(t, slowPeeks.Client(t), core.Rules{
			{Name: "short", Max: 1, Per: 200 * time.Millisecond}, {Name: "long", Max: 1, Per: time.Hour, Lockout: core.RestOfDay},
		})
		offer(t, l, 1000, 30*time.Millisecond, sameVisitor)
		time.Sleep(140 * time.Millisecond)
		offer(t, l, 10, time.Second, sameVisitor)
		if d, err := l.Peek(t.Context(), visitor(0)); !d.Locked {
			t.Errorf("got %v, %v", d, err)
		}
	})
}

func TestResetAndUpdateShowAtOnceDuringAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := connectedClient(t, redistest.StartFake(t).Dial, 10*time.Millisecond)
		o := core.Options{Store: redisstore.New(client), Name: "login", Location: time.UTC, Rules: core.Rules{{Max: 1, Per: time.Hour}}}
		l, err := core.New(o)
		must(t, err)
		flood := make(chan *traffic)
		go func() { flood <- offer(t, l, 500, time.Second, sameVisitor) }()

		time.Sleep(400 * time.Millisecond)
		must(t, l.Reset(t.Context(), visitor(0)))
		time.Sleep(30 * time.Millisecond)
		expectUsed(t, l, visitor(0), 1)

		time.Sleep(300 * time.Millisecond)
		o.Rules = core.Rules{{Max: 3, Per: time.Hour}}
		must(t, l.Update(o))
		time.Sleep(30 * time.Millisecond)
		expectUsed(t, l, visitor(0), 3)
		if tr := <-flood; tr.allowed != 1+3 || tr.failed > 0 {
			t.Error(tr)
		}
	})
}

// This needs real time: fake time does not pass while a goroutine is running.
func TestAFloodFromBusyLoopsFailsNobody(t *testing.T) {
	if os.Getenv("SMSLIMIT_LONG") != "1" {
		t.Skip("it keeps every core busy; set SMSLIMIT_LONG=1")
	}
	l := limiterOn(t, redistest.Start(t).Client(), core.Options{})
	expect(t, l, number(0), true)

	flooding, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	for range 100 * runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			flooded := number(0)
			for flooding.Err() == nil {
				d, err := l.Take(t.Context(), flooded)
				if err != nil || d.Allowed {
					t.Errorf("got %v, %v", d, err)
					stop()
				}
			}
		})
	}
	for i := range 30 {
		expect(t, l, number(1+i), true)
	}
}
