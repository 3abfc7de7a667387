package redisstore

import (
	"math"
	"sync"
	"time"
)

// A serverClock is the clock by which one server's script decides.
type serverClock interface {
	// now returns the time on this clock, or a guess of it. argument is that time
	// if the script cannot read the clock by itself, and otherwise empty.
	now() (now int64, argument string)

	// deadline converts a local time. It returns the far future if it cannot.
	deadline(local time.Time) int64

	// observe takes the time that a reply has just reported, and returns the earliest
	// local time at which its script can have run.
	observe(reported int64, sentAt time.Time) time.Time
}

// A clockSkew follows the server's own clock, by how far it is ahead of ours. A
// script runs between its request and its reply, which gives a bound on each side.
type clockSkew struct {
	mu          sync.Mutex
	known       bool
	least, most int64 // ms
}

func (s *clockSkew) now() (int64, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().UnixMilli() + s.least, ""
}

// deadline goes by the least skew, which leaves time for the way back.
func (s *clockSkew) deadline(local time.Time) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.known {
		return math.MaxInt64
	}
	return local.UnixMilli() + s.least
}

func (s *clockSkew) observe(reported int64, sentAt time.Time) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.least = reported - time.Now().UnixMilli()
	most := reported - sentAt.UnixMilli()
	if jumped := s.most < s.least; !s.known || jumped || most < s.most {
		s.known, s.most = true, most
	}
	queued := time.Duration(most-s.most-1) * time.Millisecond
	return sentAt.Add(max(0, queued))
}

// A clientClock is that of WithClock.
type clientClock func() time.Time

func (c clientClock) now() (int64, string) {
	now := c().UnixMilli()
	return now, decimal(now)
}

func (clientClock) deadline(time.Time) int64                    { return math.MaxInt64 }
func (clientClock) observe(_ int64, sentAt time.Time) time.Time { return sentAt }
