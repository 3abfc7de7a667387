package redisstore

import (
	"math"
	"strconv"
	"sync/atomic"
	"time"
)

// A serverClock is the clock by which one server's script decides.
type serverClock interface {
	// now returns the time on this clock, or a guess of it. argument is that time
	// if the script cannot read the clock by itself, and otherwise empty.
	now() (now int64, argument string)

	// deadline converts a local time. It returns the far future if it cannot.
	deadline(local time.Time) int64

	// observe takes the time that a reply has just reported.
	observe(now int64)
}

// A clockSkew follows the server's own clock, by how far it is ahead of ours. It
// is measured when a reply arrives, so a deadline leaves time for the way back.
type clockSkew struct {
	ms    atomic.Int64
	known atomic.Bool
}

func (s *clockSkew) now() (int64, string) { return time.Now().UnixMilli() + s.ms.Load(), "" }

func (s *clockSkew) deadline(local time.Time) int64 {
	if !s.known.Load() {
		return math.MaxInt64
	}
	return local.UnixMilli() + s.ms.Load()
}

func (s *clockSkew) observe(now int64) {
	s.ms.Store(now - time.Now().UnixMilli())
	s.known.Store(true)
}

// A clientClock is that of WithClock.
type clientClock func() time.Time

func (c clientClock) now() (int64, string) {
	now := c().UnixMilli()
	return now, strconv.FormatInt(now, 10)
}

func (clientClock) deadline(time.Time) int64 { return math.MaxInt64 }
func (clientClock) observe(int64)            {}
