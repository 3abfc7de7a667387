package redisstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
)

const (
	maxWorkers   = 4
	maxBatchKeys = 128 // keeps a script short enough not to stall a shared server

	tripAfter = 3                      // failed batches in a row
	probeGap  = 100 * time.Millisecond // between a failure and the next probe
	tripLapse = 800 * time.Millisecond // without requests to prompt probes, a failure is old news
)

var errTimeout = errors.New("no reply from Redis in time")

// A lane carries calls to one server. A call goes at once if a worker is free,
// and otherwise with all that are waiting. Workers exist only while there is work.
//
// After a few failures the lane trips: calls fail at once, and prompt probes
// that nobody has to wait for.
type lane struct {
	router   *router
	client   redis.Cmdable
	skew     atomic.Int64 // the server's clock less ours, as a time.Duration
	counters encodedCounters

	mu       sync.Mutex
	queue    []*call
	workers  int
	failures int
	failedAt time.Time
	failure  error
	probing  bool
}

func (l *lane) submit(c *call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failures >= tripAfter && (l.probing || time.Since(l.failedAt) < tripLapse) {
		c.finish(l.failure)
		if l.probing || time.Since(l.failedAt) < probeGap {
			return
		}
		l.probing = true
		timeout := c.timeout
		c = callOn(c.keys[:1], probe, core.Send{})
		c.timeout, c.done = timeout, make(chan struct{})
	}
	l.queue = append(l.queue, c)
	if l.workers < maxWorkers {
		l.workers++
		go l.work()
	}
}

func (l *lane) work() {
	for {
		batch, timeout := l.next()
		if batch == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		// go-redis may hold this goroutine long past the timeout, so another takes its place.
		stop := context.AfterFunc(ctx, func() {
			l.record(errTimeout)
			l.work()
		})
		runs := l.group(batch)
		execute(ctx, l.client, runs)
		replaced := !stop()
		cancel()
		if !replaced {
			l.record(l.learn(runs))
		}
		for _, r := range runs {
			for _, c := range r.deliver() {
				l.submit(c)
			}
		}
		if replaced {
			return
		}
	}
}

// next takes a batch off the queue or, if there is none, retires the worker.
func (l *lane) next() (batch []*call, timeout time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := 0
	for keys := 0; taken < len(l.queue) && keys < maxBatchKeys; taken++ {
		if c := l.queue[taken]; !c.abandoned.Load() {
			if batch == nil {
				batch = make([]*call, 0, min(len(l.queue), maxBatchKeys))
			}
			batch, keys, timeout = append(batch, c), keys+len(c.keys), max(timeout, c.timeout)
		}
	}
	l.queue = slices.Delete(l.queue, 0, taken)
	if batch == nil {
		l.workers--
	}
	return batch, timeout
}

func (l *lane) group(batch []*call) (runs []*run) {
	var r *run
	byTerms, slotted := map[terms]*run{}, l.router.slotted.Load()
	for _, c := range batch {
		if slotted {
			c.tag = hashTag(c.keys[0])
		}
		if r == nil || r.calls[0].terms != c.terms {
			if r = byTerms[c.terms]; r == nil {
				r = new(run)
				runs, byTerms[c.terms] = append(runs, r), r
			}
		}
		r.calls = append(r.calls, c)
	}
	guess := time.Now().Add(time.Duration(l.skew.Load()))
	for _, r := range runs {
		r.prepare(l.router.clock, guess, &l.counters)
	}
	return runs
}

// learn takes what it can from the replies, and returns an error if all failed.
func (l *lane) learn(runs []*run) error {
	failure := runs[0].cmd.Err()
	for _, r := range runs {
		if now, ok := r.serverTime(); ok {
			l.skew.Store(int64(time.Until(now)))
		}
		err := r.cmd.Err()
		if isCrossSlot(err) {
			l.router.slotted.Store(true)
		}
		if err == nil || keysApart(err) {
			failure = nil
		}
	}
	return failure
}

func (l *lane) record(failure error) {
	l.router.note(failure)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.probing = false
	if failure == nil {
		l.failures = 0
		return
	}
	l.failures, l.failedAt, l.failure = l.failures+1, time.Now(), fmt.Errorf("not tried, after several failures: %w", failure)
}
