// Package bench measures smslimit beside other limiters. It is a module of its
// own, so that users inherit none of them. Its tests print tables, and fail only
// if a limiter gives a wrong answer.
package bench

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	rounds = flag.Int("rounds", 5, "interleaved rounds; the median is reported")
	only   = flag.String("only", "", "measure only contenders whose name holds this, for profiling")
)

// An op makes request i and reports whether it had the expected answer.
type op func(i int) bool

type contender struct {
	name     string
	requests int
	start    func(t *testing.T) op // from an empty state
}

type result struct {
	perOp, allocs float64 // ns of wall time, and heap objects
	p99, slowest  time.Duration
}

// A load is how requests are made. Timing each one costs about 60 ns, so it is optional.
type load struct {
	callers   int
	latencies bool
}

func (l load) run(t *testing.T, c contender) result {
	do := c.start(t)
	var latencies []time.Duration
	if l.latencies {
		latencies = make([]time.Duration, c.requests)
	}
	var before, after runtime.MemStats
	var wrong atomic.Int64
	var wg sync.WaitGroup
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	for caller := range l.callers {
		wg.Go(func() {
			var asked time.Time
			for i := caller; i < c.requests; i += l.callers {
				if l.latencies {
					asked = time.Now()
				}
				if !do(i) {
					wrong.Add(1)
				}
				if l.latencies {
					latencies[i] = time.Since(asked)
				}
			}
		})
	}
	wg.Wait()
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	if n := wrong.Load(); n > 0 && strings.HasPrefix(c.name, "smslimit") || n > int64(c.requests/100) {
		// A peer's fixed window may roll over during a run.
		t.Errorf("%s: %d of %d answers were wrong", c.name, n, c.requests)
	}
	r := result{perOp: float64(elapsed) / float64(c.requests), allocs: float64(after.Mallocs-before.Mallocs) / float64(c.requests)}
	if slices.Sort(latencies); l.latencies {
		r.p99, r.slowest = latencies[c.requests*99/100], latencies[c.requests-1]
	}
	return r
}

// A scope ends a run's cleanups with the run, so that it leaves no heap to the next.
func scoped(t *testing.T, f func(t *testing.T)) { t.Run("", f) }

// measure runs the contenders in turn, round after round, and returns each one's median round.
func (l load) measure(t *testing.T, contenders []contender) []result {
	all := make([][]result, len(contenders))
	for range *rounds {
		for i, c := range contenders {
			var r result
			if strings.Contains(c.name, *only) {
				scoped(t, func(t *testing.T) { r = l.run(t, c) })
			}
			all[i] = append(all[i], r)
		}
	}
	medians := make([]result, len(contenders))
	for i, results := range all {
		slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.perOp, b.perOp) })
		medians[i] = results[len(results)/2]
	}
	return medians
}

// compare prints a table. The ratio is a row's time over the first row's.
func (l load) compare(t *testing.T, title string, contenders ...contender) {
	results := l.measure(t, contenders)
	fmt.Printf("\n%-52s %11s %9s %7s %7s %9s %9s\n", title, "per second", "ns", "ratio", "allocs", "p99", "slowest")
	for i, r := range results {
		if r.perOp > 0 {
			fmt.Printf("  %-50s %11.0f %9.0f %7.2f %7.1f %9s %9s\n", contenders[i].name, 1e9/r.perOp, r.perOp,
				r.perOp/results[0].perOp, r.allocs, r.p99.Round(100*time.Nanosecond), r.slowest.Round(10*time.Microsecond))
		}
	}
}

// numbers returns n different E.164 numbers in no helpful order. They share one
// allocation, so that the garbage collector has little of ours to trace.
func numbers(n int) func(i int) string {
	const width = len("+8613800138000")
	all := make([]byte, 0, n*width)
	for i := range n {
		all = fmt.Appendf(all, "+8613%09d", int64(i)*387_420_489%1_000_000_000)
	}
	text := string(all)
	return func(i int) string { return text[i*width : (i+1)*width] }
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
