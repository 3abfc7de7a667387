package redisstore

import (
	"cmp"
	"time"
)

const (
	firstWindow = 128
	minWindow   = 32

	// How much longer than a bare round trip a batch should take at most.
	queueingAllowed = 25 * time.Millisecond
)

// A window is how many calls one server may have in flight. It grows while replies
// come promptly and shrinks when they do not. So the server's speed sets the
// capacity, and a long round trip only means more calls in flight.
type window struct {
	calls     int
	roundTrip time.Duration // with no queueing of our own making
}

func (w *window) size() int { return cmp.Or(w.calls, firstWindow) }

// learn takes the latency of a batch that was sent with load calls in flight.
func (w *window) learn(load int, latency, timeout time.Duration) {
	latency = max(latency, time.Microsecond)
	switch {
	case w.roundTrip == 0 || latency < w.roundTrip:
		w.roundTrip = latency
	case load <= minWindow:
		w.roundTrip += (latency - w.roundTrip) / 8
	}

	target := min(w.roundTrip*5/4+queueingAllowed, timeout*7/10)
	fits := int(min(float64(load)*float64(target)/float64(latency), maxWaiting))
	switch {
	case latency <= target:
		w.calls = max(w.size(), fits)
	case load > minWindow:
		w.calls = max(minWindow, min(w.size(), fits))
	}
}

// fits reports whether b can take another call, with load calls in flight besides.
//
// No batch takes the whole window, or the server would idle during its round trip.
// A near server gets one run at a time. That keeps it busy too, and suits miniredis,
// whose pipes stall if a long pipeline is answered before it is all written.
func (w *window) fits(b *batch, load int) bool {
	runs := 1 + int(w.roundTrip/time.Millisecond)
	return len(b.calls) == 0 || len(b.calls) < min(w.size()-load, w.size()/4) && b.weight < runs*maxRunWeight
}

// gap spreads batches over a long round trip, so that a call never waits long for
// a free connection. A sleep of under a millisecond would overshoot, and is not needed.
func (w *window) gap(timeout time.Duration) time.Duration {
	return (min(w.roundTrip, timeout) / maxBatches).Truncate(time.Millisecond)
}

// patience is how long a call may wait in the queue: half of its time to spare.
func (w *window) patience(timeout time.Duration) time.Duration {
	return (timeout - min(w.roundTrip, timeout/2)) / 2
}
