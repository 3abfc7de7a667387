package redisstore

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/smslimit/smslimit/core/internal/store"
)

var errTimeout = errors.New("no reply from Redis in time")

// A priority says which calls to give up first when Redis cannot keep up.
type priority int

const (
	likelyRefused priority = iota // a new decision, on a key that has just refused
	starting                      // any other new decision
	continuing                    // it builds on work that is already done
	cleanUp                       // it takes a count back, and goes out even if nobody waits
	priorities
)

// A call asks the script to do one action on some keys that are on one server.
type call struct {
	action    action
	plan      *plan
	part      part // for take and peek
	keys      []string
	argument  string       // for take, the links of the main key; otherwise a send
	send      store.SendID // for a take without the main key: what that has counted
	twinValue string
	priority  priority
	floodIDs  []floodID // if one of these is flooded by then, the call is not sent
	alone     bool      // it shares its run of the script with no other call

	queuedAt, deadline time.Time

	// Set if the script sent the call back: how far that clock is ahead of ours, in ms.
	// The server's last report may differ, since each shard behind a proxy has its own.
	sentBack bool
	skew     int64

	// The outcome is set when done is closed.
	done    chan struct{}
	err     error
	answer  any // as go-redis gives it: see answer.go
	request int // its place in its run, from 1
	runInfo

	abandoned atomic.Bool
	late      atomic.Pointer[func()]
}

// weight is a measure of the script's work for c.
func (c *call) weight() int { return len(c.keys) + c.part.limits }

func (c *call) hasFormat2() bool {
	return slices.ContainsFunc(c.keys, func(key string) bool { return strings.HasPrefix(key, prefix2) })
}

func (c *call) finish(err error) {
	c.err = err
	close(c.done)
	c.runLate()
}

// do sends c to Redis and waits for its answer.
func (s *redisStore) do(ctx context.Context, c *call) error {
	s.layout.submit(ctx, c)
	return c.wait(ctx)
}

// wait is what bounds a request: go-redis lets a frozen server hold a call for
// seconds, whatever its context says.
func (c *call) wait(ctx context.Context) error {
	select {
	case <-c.done:
	case <-ctx.Done():
	}
	// On a busy machine both may have happened by now. An answer is then still good.
	select {
	case <-c.done:
		return c.err
	default:
		c.abandoned.Store(c.priority != cleanUp)
		return context.Cause(ctx)
	}
}

// whenLate has f called, once, if the call succeeds although wait has failed.
func (c *call) whenLate(f func()) {
	c.late.Store(&f)
	select {
	case <-c.done:
		c.runLate()
	default:
	}
}

func (c *call) runLate() {
	f := c.late.Swap(nil)
	if f != nil && c.err == nil {
		(*f)()
	}
}

// waitAll returns the first failure.
func waitAll(ctx context.Context, calls []*call) error {
	for _, c := range calls {
		if err := c.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}
