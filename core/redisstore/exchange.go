package redisstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
)

// An exchange is the calls to Redis that one query takes.
type exchange struct {
	*store
	q        *core.Query
	keys     []string
	links    string
	deadline time.Time

	now     time.Time // of the decision, on the store's clock
	counted []string  // by the steps so far
	undone  bool      // those counts were taken back
}

func (s *store) begin(q *core.Query) exchange {
	keys, links := s.namer.keys(q)
	return exchange{store: s, q: q, keys: keys, links: links, deadline: time.Now().Add(q.Timeout)}
}

// judge asks about all keys in one atomic step where they are on one server,
// and otherwise about the number's keys and then the rest.
func (x *exchange) judge(ctx context.Context) (err error) {
	q, a := x.q, take
	if q.Op == core.OpPeek {
		a = peek
	}
	if !x.spread() {
		if q.Allowed, err = x.step(ctx, a, 0, len(x.keys)); !keysApart(err) {
			return err
		}
	}

	own := ownKeys(q)
	q.Allowed = true
	if err = x.phase(ctx, a, 0, own); err == nil && own < len(x.keys) && (q.Allowed || a == peek) {
		err = x.phase(ctx, a, own, len(x.keys))
	}
	if x.undone = len(x.counted) > 0 && (err != nil || !q.Allowed); x.undone {
		// If this fails a count stays behind, which is safe.
		_ = x.each(ctx, undo, q.Send, x.counted)
		for i, key := range x.keys {
			if slices.Contains(x.counted, key) {
				q.States[i].Entries = withoutSend(q.States[i].Entries, q.Send.At)
			}
		}
	}
	return err
}

// phase judges keys that share a slot: together or, while it migrates, one by one.
func (x *exchange) phase(ctx context.Context, a action, from, to int) error {
	allowed, err := x.step(ctx, a, from, to)
	if err == nil {
		if x.q.Allowed = x.q.Allowed && allowed; allowed && a != peek {
			x.counted = append(x.counted, x.keys[from:to]...)
		}
	} else if redis.IsTryAgainError(err) && to-from > 1 {
		err = nil
		for i := from; i < to && err == nil; i++ {
			alone := a
			if a == take && sharesScope(x.q.Counters, i) {
				alone = count // whether a lock is due depends on the scope's other keys
			}
			err = x.phase(ctx, alone, i, i+1)
		}
	}
	return err
}

func sharesScope(counters []core.Counter, i int) bool {
	return slices.ContainsFunc(counters, func(c core.Counter) bool { return c.Scope == counters[i].Scope && c.Series != counters[i].Series })
}

// step runs the script on some of the keys. Later steps use the first one's
// time and ID, so that the send is one send on every node.
func (x *exchange) step(ctx context.Context, a action, from, to int) (allowed bool, err error) {
	q := x.q
	c := &call{
		terms: terms{action: a, first: &q.Counters[from], width: to - from, calendar: q.Calendar},
		keys:  x.keys[from:to], counters: q.Counters[from:to], note: x.links,
	}
	if from > 0 {
		c.noted, c.note = true, noteOf(q.Send)
		c.day, _ = q.Calendar.Day(q.Send.At)
	}
	if err := x.await(ctx, x.start(c)); err != nil {
		return false, err
	}
	if from == 0 {
		x.now, q.Now, q.Send.At = c.now, c.now.UnixMilli(), c.now.UnixMilli()
	}
	allowed, q.Send.ID = readVerdict(c, q.States[from:to])
	return allowed, nil
}

// release changes the number's key first: that is what makes it happen once.
func (x *exchange) release(ctx context.Context, a action) error {
	c := x.start(callOn(x.keys[:1], a, x.q.Send))
	if err := x.await(ctx, c); err != nil || c.answer == "" {
		return err
	}
	send, links := readReleased(c.answer)
	return x.each(ctx, uncount, send, linkedKeys(x.q.Limiter, x.keys[0], links))
}

// each acts on every key by itself, and all at once.
func (x *exchange) each(ctx context.Context, a action, send core.Send, keys []string) (err error) {
	calls := make([]*call, len(keys))
	for i := range keys {
		calls[i] = x.start(callOn(keys[i:i+1], a, send))
	}
	for _, c := range calls {
		err = errors.Join(err, x.await(ctx, c))
	}
	return err
}

func callOn(keys []string, a action, send core.Send) *call {
	return &call{terms: terms{action: a, noted: true}, keys: keys, note: noteOf(send)}
}

func (x *exchange) start(c *call) *call {
	c.timeout, c.done = x.q.Timeout, make(chan struct{})
	if lane, err := x.lane(c.keys[0]); err != nil {
		c.finish(err)
	} else {
		lane.submit(c)
	}
	return c
}

// await is what bounds a request: go-redis lets a frozen server hold a call for
// seconds, whatever its context says.
func (x *exchange) await(ctx context.Context, c *call) (err error) {
	timer := time.NewTimer(time.Until(x.deadline))
	defer timer.Stop()
	select {
	case <-c.done:
		return c.err
	case <-timer.C:
		err = errTimeout
	case <-ctx.Done():
		err = ctx.Err()
	}
	// A count is worth taking back even when nobody waits for it.
	c.abandoned.Store(c.action != uncount && c.action != undo)
	return err
}

func ownKeys(q *core.Query) (n int) {
	for n < len(q.Counters) && q.Counters[n].Scope == core.ByPhone {
		n++
	}
	return n
}

func withoutSend(entries []core.Entry, at int64) []core.Entry {
	if i := slices.IndexFunc(entries, func(e core.Entry) bool { return e.At == at && e.Sends == 1 }); i >= 0 {
		return slices.Delete(entries, i, i+1)
	}
	return entries
}
