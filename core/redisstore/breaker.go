package redisstore

import (
	"cmp"
	"fmt"
	"time"
)

const (
	openAfter = 3                      // tries with no answer
	probeGap  = 500 * time.Millisecond // between tries, while the breaker is open
	lapse     = time.Second            // with no try for this long, the silence is old news
)

// A breaker notices that a server has gone silent, so that calls fail at once and
// only probes wait for it.
//
// Each call compares the silence with its own timeout, so an impatient limiter
// trips it for nobody else. An error from the server, such as "out of memory", is
// an answer: it comes quickly, and other calls may still work.
type breaker struct {
	tries             int // since the last answer
	firstTry, lastTry time.Time
	cause             error
}

func (b *breaker) sent(now time.Time) {
	if b.tries == 0 || now.Sub(b.lastTry) >= lapse {
		*b = breaker{firstTry: now}
	}
	b.tries++
	b.lastTry = now
}

// recordTry takes why a try got no reply, or nil if it got one.
func (b *breaker) recordTry(noReplyErr error) {
	b.cause = noReplyErr
	if noReplyErr == nil {
		b.tries = 0
	}
}

func (b *breaker) isOpen(now time.Time, timeout time.Duration) bool {
	return b.tries >= openAfter && now.Sub(b.firstTry) >= timeout && now.Sub(b.lastTry) < lapse
}

func (b *breaker) probeIsDue(now time.Time) bool { return now.Sub(b.lastTry) >= probeGap }

func (b *breaker) err() error {
	return fmt.Errorf("not tried, after several failures: %w", cmp.Or(b.cause, errTimeout))
}
