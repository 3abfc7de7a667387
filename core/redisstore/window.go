package redisstore

import "time"

const (
	minWindow     = 32
	nearRoundTrip = 700 * time.Microsecond

	// Until it falls behind, a server is assumed to keep up with this much.
	assumedCalls          = 128
	assumedPerMillisecond = 4
	fallingBehindLasts    = 5 * time.Second

	// How much longer than two bare round trips a batch should take at most.
	queueingAllowed = 50 * time.Millisecond
)

// A window is how many calls one server may have in flight. It grows while replies
// come promptly and shrinks when they do not. So the server's speed sets the
// capacity, and a long round trip only means more calls in flight.
type window struct {
	calls     int           // that the server has shown it can take
	roundTrip time.Duration // with no queueing of our own making
	shrunkAt  time.Time     // zero once that is long ago
}

func (w *window) size() int {
	if w.shrunkAt.IsZero() {
		return max(w.calls, assumedCalls, assumedPerMillisecond*int(w.roundTrip.Milliseconds()))
	}
	return w.calls
}

// batches is how many may be in flight. A near server works best with a few large ones.
func (w *window) batches() int {
	if 0 < w.roundTrip && w.roundTrip < nearRoundTrip {
		return maxBatches / 2
	}
	return maxBatches
}

// batchSize keeps several batches in flight, or the server would idle during a round trip.
func (w *window) batchSize() int { return w.size() / 4 }

// learn takes in a batch that has just been answered, with loadNow calls in flight.
func (w *window) learn(b *batch, loadNow int) {
	load, latency := b.load, max(time.Since(b.sentAt), time.Microsecond)
	switch {
	case w.roundTrip == 0 || latency < w.roundTrip:
		w.roundTrip = latency
	case max(load, loadNow) <= minWindow:
		w.roundTrip += (latency - w.roundTrip) / 8
	}

	target := min(2*w.roundTrip+queueingAllowed, b.timeout*7/10)
	fits := int(min(float64(load)*float64(target)/float64(latency), maxWaiting))
	if latency > target && load > minWindow {
		w.calls, w.shrunkAt = max(minWindow, min(w.size(), fits)), time.Now()
		return
	}
	w.calls = max(w.calls, fits)
	if time.Since(w.shrunkAt) > fallingBehindLasts {
		w.shrunkAt = time.Time{}
	}
}

// fits reports whether b can take another call. One run at a time keeps a near server busy.
func (w *window) fits(b *batch) bool {
	runs := 1 + int(w.roundTrip.Milliseconds())
	return len(b.calls) < w.batchSize() && b.weight < runs*maxRunWeight
}

// gap spreads batches over a long round trip, so that a call never waits long for
// a free connection. A sleep of under a millisecond would overshoot, and is not needed.
func (w *window) gap(timeout time.Duration) time.Duration {
	return (min(w.roundTrip, timeout) / maxBatches).Truncate(time.Millisecond)
}

// patience is how long a call may wait in the queue: under half of its time to spare.
func (w *window) patience(timeout time.Duration) time.Duration {
	return (timeout - min(w.roundTrip, timeout/2)) * 2 / 5
}
