package redisstore

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	maxBatches = 8       // in flight; go-redis keeps ten connections for pipelines
	maxWaiting = 1 << 16 // calls of one priority

	overloadLasts = 250 * time.Millisecond // after a call was turned away
	coldAfter     = 5 * time.Minute        // without a batch, connections may have closed
)

var errOverloaded = errors.New("more requests than Redis can answer in time")

// A queue carries calls to one server in batches. A call goes at once if it can,
// and otherwise with all that are waiting. Workers exist only while there is work.
//
// The window limits the calls in flight to what the server answers promptly. When
// more arrive than that serves, the queue turns the rest away before they cost
// the server anything.
type queue struct {
	server *server
	floods *floods

	mu         sync.Mutex
	waiting    [priorities][]*call
	inFlight   []*batch
	hasWorker  bool // a worker is about to take what is waiting
	lastSent   time.Time
	lastAnswer time.Time
	nextSend   time.Time
	turnedAway time.Time
	window     window
	breaker    breaker
}

// A batch is the calls that share one round trip.
type batch struct {
	calls   []*call
	weight  int
	sentAt  time.Time
	timeout time.Duration // the longest of its calls'
	load    int           // calls in flight when it was sent, its own included
	first   bool          // it is the first for a long time
	cold    bool          // it probably had to connect, so its latency says nothing
}

func (q *queue) submit(c *call) {
	now := time.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	err := q.admit(c, now)
	if err != nil {
		c.finish(err)
		return
	}
	q.waiting[c.priority] = append(q.waiting[c.priority], c)
	q.startWorker(now)
}

// admit returns why c must fail at once, if it must.
func (q *queue) admit(c *call, now time.Time) error {
	limit := maxWaiting
	if c.priority != cleanUp {
		if q.breaker.isOpen(now, c.plan.Timeout) {
			if q.breaker.probeIsDue(now) {
				q.startProbe(now, c.keys[0])
			}
			return q.breaker.err()
		}
		if now.Sub(q.turnedAway) < overloadLasts {
			limit = q.window.size() / 2 // enough to keep the server busy
		}
	}
	if len(q.waiting[c.priority]) >= limit {
		q.turnedAway = now
		return errOverloaded
	}
	return nil
}

// load leaves out batches that are overdue: go-redis may hold those for seconds.
func (q *queue) load(now time.Time) (batches, calls int) {
	for _, b := range q.inFlight {
		if now.Sub(b.sentAt) < b.timeout {
			batches, calls = batches+1, calls+len(b.calls)
		}
	}
	return batches, calls
}

// needsWorker reports whether calls are waiting, with room to send them and nobody about to.
func (q *queue) needsWorker(now time.Time) bool {
	if q.hasWorker || !slices.ContainsFunc(q.waiting[:], func(calls []*call) bool { return len(calls) > 0 }) {
		return false
	}
	batches, calls := q.load(now)
	return batches < q.window.batches() && calls+q.window.batchSize() <= q.window.size()
}

func (q *queue) startWorker(now time.Time) {
	if q.needsWorker(now) {
		q.hasWorker = true
		go q.work()
	}
}

// work sends batches for as long as no other worker is about to.
func (q *queue) work() {
	for more := true; more; {
		b := q.nextBatch()
		if b != nil {
			q.send(b)
		}
		q.mu.Lock()
		more = q.needsWorker(time.Now())
		q.hasWorker = q.hasWorker || more
		q.mu.Unlock()
	}
}

// gather gives more calls the time to join the next batch, if the server has work meanwhile.
func (q *queue) gather() {
	q.mu.Lock()
	busy, pause := len(q.inFlight) > 0, time.Until(q.nextSend)
	q.mu.Unlock()
	if busy {
		time.Sleep(pause)
		runtime.Gosched() // callers who are ready to run would each get a batch of their own
	}
}

// nextBatch returns nil if all that was waiting had to be given up.
func (q *queue) nextBatch() *batch {
	q.gather()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.hasWorker = false

	now := time.Now()
	_, load := q.load(now)
	b := &batch{sentAt: now, first: now.Sub(q.lastSent) > coldAfter, cold: now.Sub(q.lastAnswer) > coldAfter}
	for p := priorities - 1; p >= 0; p-- {
		q.fill(b, p)
	}
	if len(b.calls) == 0 {
		return nil
	}

	b.load = load + len(b.calls)
	q.inFlight = append(q.inFlight, b)
	q.lastSent, q.nextSend = now, now.Add(q.window.gap(b.timeout))
	q.breaker.sent(now)
	q.startWorker(now)
	return b
}

// fill moves calls of one priority to b, and gives up those that have waited so
// long that their answers might come too late.
func (q *queue) fill(b *batch, p priority) {
	taken := 0
	for _, c := range q.waiting[p] {
		switch {
		case c.abandoned.Load():
			c.finish(errTimeout)
		case q.floods.anyHolds(c.floodIDs):
			c.finish(errFlooded)
		case b.sentAt.Sub(c.queuedAt) > q.window.patience(c.deadline.Sub(c.queuedAt)):
			q.turnedAway = b.sentAt
			c.finish(errOverloaded)
		case q.window.fits(b):
			q.floods.recordRequest(c.floodIDs)
			b.weight += c.weight()
			b.calls, b.timeout = append(b.calls, c), max(b.timeout, c.plan.Timeout)
		default:
			q.waiting[p] = slices.Delete(q.waiting[p], 0, taken)
			return
		}
		taken++
	}
	q.waiting[p] = slices.Delete(q.waiting[p], 0, taken)
}

func (q *queue) send(b *batch) {
	if b.first {
		timer := time.AfterFunc(b.timeout/4, func() { q.openConnections(b.calls[0].keys[0]) })
		defer timer.Stop()
	}
	runs, noReplyErr := q.server.send(b)

	q.mu.Lock()
	q.inFlight = slices.DeleteFunc(q.inFlight, func(other *batch) bool { return other == b })
	q.breaker.recordTry(noReplyErr)
	if noReplyErr == nil {
		q.recordAnswer(b)
	}
	q.mu.Unlock()

	for _, r := range runs {
		for _, c := range r.deliver() {
			c.queuedAt = time.Now() // its patience is for the time that it has left
			q.submit(c)
		}
	}
}

func (q *queue) recordAnswer(b *batch) {
	q.lastAnswer = time.Now()
	if !b.cold {
		_, load := q.load(q.lastAnswer)
		q.window.learn(b, load)
		return
	}
	// These have waited for a connection, which is no sign of overload, so their patience starts now.
	for _, calls := range q.waiting {
		for _, c := range calls {
			c.queuedAt = q.lastAnswer
		}
	}
}

// openConnections is for a slow link. There a new connection takes longer than a
// request can wait, so all that will be needed are opened together.
func (q *queue) openConnections(key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for range maxBatches {
		q.startProbe(time.Now(), key)
	}
}

func (q *queue) startProbe(now time.Time, key string) {
	q.breaker.sent(now)
	go func() {
		noReplyErr := q.server.probe(key)
		q.mu.Lock()
		defer q.mu.Unlock()
		q.breaker.recordTry(noReplyErr)
	}()
}
