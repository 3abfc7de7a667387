package redisstore_test

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/redisstore"
	"github.com/smslimit/smslimit/internal/redistest"
)

// A budgetRig is a limiter with one budget, on a real server and a clock that the test moves.
type budgetRig struct {
	*core.Limiter
	server *redistest.Server
	now    time.Time
	key    string
}

// newBudgetRig counts one send, so that the budget has a key.
func newBudgetRig(t *testing.T, rules core.Rules) *budgetRig {
	r := &budgetRig{server: redistest.Start(t), now: time.Date(2027, 3, 1, 1, 0, 0, 0, time.UTC)}
	r.Limiter = limiterOn(t, r.server.Client(), core.Options{Rules: rules, Timeout: ampleTimeout}, redisstore.WithClock(func() time.Time { return r.now }))
	expect(t, r.Limiter, number(0), true)
	r.key = r.server.Admin.Keys(t.Context(), "sms:2:*").Val()[0]
	return r
}

func (r *budgetRig) value(t *testing.T) []byte {
	value, err := r.server.Admin.Get(t.Context(), r.key).Bytes()
	must(t, err)
	return value
}

const firstEntry, entrySize = 16, 14 // in format 2, with no lock

var earning = core.Rules{{By: core.ByAll, Max: 3, Per: time.Hour, Unverified: true, Earn: 1}}

func TestTotalsWrapAround(t *testing.T) {
	t.Parallel()
	r := newBudgetRig(t, earning)
	value := r.value(t)
	for entry := firstEntry; entry < len(value); entry += entrySize {
		for _, total := range [][]byte{value[entry+6:], value[entry+10:]} {
			binary.BigEndian.PutUint32(total, binary.BigEndian.Uint32(total)+math.MaxUint32-1)
		}
	}
	r.server.Do("set", r.key, string(value))

	for i := 1; i <= 4; i++ {
		r.now = r.now.Add(time.Minute)
		must(t, r.Refund(t.Context(), expect(t, r.Limiter, number(i), true)))
		must(t, r.Verified(t.Context(), expect(t, r.Limiter, number(i), true).Phone))
	}
	for i := range 3 + 4 - 1 {
		expect(t, r.Limiter, number(10+i), true)
	}
	if d := expect(t, r.Limiter, number(99), false); d.RetryAfter != time.Hour {
		t.Errorf("got %v", d)
	}
}

func TestADamagedBudgetOrTwinFailsClosed(t *testing.T) {
	t.Parallel()
	r := newBudgetRig(t, earning)
	good, twin := string(r.value(t)), strings.Replace(r.key, "sms:2:", "sms:1:", 1)
	for _, damage := range [][2]string{
		{r.key, ""}, {r.key, "text"}, {r.key, good[:len(good)-1]}, {r.key, good[:firstEntry]}, {r.key, "\xa0" + good[1:14]},
		{twin, ""}, {twin, "text"}, {twin, good}, {twin, "\xa0" + good[1:20]},
	} {
		r.server.Do("set", damage[0], damage[1])
		for _, err := range askAtOnce(t, map[int]int{}, r.Limiter) {
			if !errors.Is(err, core.ErrUnavailable) {
				t.Errorf("got %v", err)
			}
		}
		r.server.Do("del", twin)
		r.server.Do("set", r.key, good)
		if numbers := r.server.Admin.Keys(t.Context(), "sms:1:login:*").Val(); len(numbers) != 1 {
			t.Fatalf("with %q, %d numbers have a send", damage, len(numbers))
		}
	}
}

// Checking every entry would cost too much, so any answer will do. But a script
// that never ends would take the whole server down.
func TestDamagedTotalsDoNotHangTheServer(t *testing.T) {
	t.Parallel()
	r := newBudgetRig(t, earning)
	header := r.value(t)[:firstEntry]
	const entries = 5
	for expired := 1; expired < entries; expired++ {
		for pattern := range 1 << entries { // of totals that are 0 or 5
			value := header
			for i := range entries {
				at := r.now
				if i < expired {
					at = at.Add(-2 * time.Hour)
				}
				value = append(value, binary.BigEndian.AppendUint64(nil, uint64(at.UnixMilli()))[2:]...)
				value = append(value, 0, 0, 0, byte(5*(pattern>>i&1)), 0, 0, 0, 0)
			}
			r.server.Do("set", r.key, string(value))
			if _, err := r.Peek(t.Context(), number(1)); err != nil {
				t.Fatalf("%x: %v", value, err)
			}
		}
	}
}
