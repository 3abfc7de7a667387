package redisstore_test

import (
	"encoding/json"
	"errors"
	"net/netip"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/redisstore"
	"github.com/smslimit/smslimit/internal/redistest"
)

// The fixture must never change: it is what format 1 left in Redis at 12:00 UTC
// on 1 January 2000.
//
//   - From 11:00, numbers 1 to 120 each got a send, 10 s apart. The keys that
//     concern only numbers 3 to 120 are left out.
//   - From 11:30, number 0 asked six times, a minute apart, and was locked.
//   - At 11:59:30, number 0 got a send under the default rules and no secret.
func TestFormat1IsStillRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := redistest.Fake(t)
		var fixture []struct {
			Key   string
			Value []byte
			TTL   time.Duration
		}
		data, err := os.ReadFile("testdata/format1.json")
		must(t, errors.Join(err, json.Unmarshal(data, &fixture)))
		time.Sleep(12 * time.Hour)
		for _, k := range fixture {
			must(t, server.Set(k.Key, string(k.Value)))
			server.SetTTL(k.Key, k.TTL)
		}

		if d := expect(t, limiterOn(t, client(), core.Options{}), number(0), false); d.RetryAfter != 30*time.Second {
			t.Errorf("got %v", d)
		}
		l := limiterOn(t, client(), format1Options, redisstore.WithSecret([]byte("secret")))
		if d := expect(t, l, format1Request(0), false); !d.Locked || d.Rule != "hour" || d.RetryAfter != 12*time.Hour {
			t.Errorf("got %v", d)
		}
		expectUse := func(want ...int) {
			t.Helper()
			status, err := l.Status(t.Context(), format1Request(0))
			var used []int
			for _, s := range status {
				used = append(used, s.Used)
			}
			if err != nil || !slices.Equal(used, want) {
				t.Errorf("used %v, %v; want %v", used, err, want)
			}
		}
		expectUse(0, 5, 5, 5, 5, 5, 125, 125, 125)
		must(t, errors.Join(l.Verified(t.Context(), number(0).Phone), l.Verified(t.Context(), number(2).Phone)))
		expectUse(0, 5, 5, 4, 4, 5, 125, 125, 123)
	})
}

var format1Options = core.Options{Rules: append(core.DefaultRules(),
	core.Rule{Max: 9, Per: 2 * time.Hour, Unverified: true},
	core.Rule{By: core.ByIP, Max: 9, Per: 2 * time.Hour, Unverified: true},
	core.Rule{By: "account", Max: 9, Per: 2 * time.Hour},
	core.Rule{By: core.ByPrefix, Max: 1000, Per: 2 * time.Hour, ExceptCountries: []string{"US"}},
	core.Rule{By: core.ByCountry, Max: 1000, Per: core.CalendarDay},
	core.Rule{By: core.ByAll, Max: 1000, Per: 2 * time.Hour, Countries: []string{"HK", "CN"}, Unverified: true},
)}

func format1Request(i int) core.Request {
	r := number(i)
	r.IP, r.Keys = netip.MustParseAddr("2001:db8::1"), map[string]string{"account": "ann"}
	if i > 0 {
		r.IP, r.Keys["account"] = netip.AddrFrom4([4]byte{192, 0, 2, byte(i)}), r.Phone
	}
	return r
}
