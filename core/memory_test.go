package core_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/internal/storetest"
)

func TestMemoryStoreSuite(t *testing.T) {
	storetest.Run(t, storetest.Seeds(50, 1000), func(*testing.T) (a, b core.Store) {
		store := core.NewMemoryStore(0)
		return store, store
	})
}

func TestFullMemoryStoreKeepsItsCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(t, core.Options{Store: core.NewMemoryStore(100), Name: "n", Logger: quiet, Rules: core.Rules{{Max: 2, Per: time.Second}}})
		for i := range 100 {
			take(t, l, number(i))
		}
		time.Sleep(999 * time.Millisecond)
		if _, err := l.Take(t.Context(), number(100)); !errors.Is(err, core.ErrUnavailable) {
			t.Fatalf("a new number got %v from a full store", err)
		}
		if d := take(t, l, number(0)); !d.Allowed || d.Remaining != 0 {
			t.Fatalf("a known number got %v, want its second send", d)
		}

		time.Sleep(time.Millisecond)
		for i := range 99 {
			take(t, l, number(100+i))
		}
		if _, err := l.Take(t.Context(), number(200)); !errors.Is(err, core.ErrUnavailable) {
			t.Fatalf("the 101st live number got %v", err)
		}
		must(t, l.Reset(t.Context(), number(0)))
		take(t, l, number(200))
	})
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestExpiredNumbersAreFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const numbers = 200_000
		l := newLimiter(t, core.Options{})
		take(t, l, number(0))
		empty := heapInUse()
		for i := range numbers {
			take(t, l, number(i))
		}
		full := heapInUse() - empty
		if full > 80*numbers {
			t.Errorf("%d B a number, want at most 80", full/numbers)
		}

		time.Sleep(25 * time.Hour)
		for i := range 4000 {
			take(t, l, number(i))
		}
		if left := heapInUse() - empty; left > full/10 {
			t.Errorf("%d of %d B are still held", left, full)
		}
		runtime.KeepAlive(l)
	})
}

func number(i int) core.Request { return core.Request{Phone: fmt.Sprintf("+86138%08d", i)} }
