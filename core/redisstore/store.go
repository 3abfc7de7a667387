// Package redisstore keeps a limiter's counts in Redis, so that all instances
// share them. It works on one server, Sentinel, Cluster and Ring.
package redisstore

import (
	"context"
	"reflect"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
)

// An Option changes a default of [New]. It must not be nil.
type Option func(*store)

// WithSecret keys the hash that stands for a number in Redis. Without one,
// whoever can read the keys can find a number by trying them all. All instances
// need the same secret, and changing it starts every count afresh.
func WithSecret(secret []byte) Option {
	return func(s *store) { s.namer = newNamer(secret) }
}

// WithClock takes the time from now, usually [time.Now], and not from the
// server. It is for servers that refuse TIME and for tests that span days.
// Instances then agree only as well as their clocks do.
func WithClock(now func() time.Time) Option {
	return func(s *store) { s.clock = now }
}

// New returns a store on client, which the caller keeps and closes. It does not
// contact Redis, and panics if client is nil.
//
// Do not hide a Ring behind a wrapper, or change its shards with SetAddrs: the
// store must know each number's own shard, and fails a number that has moved.
func New(client redis.UniversalClient, options ...Option) core.Store {
	if v := reflect.ValueOf(client); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		panic("smslimit: redisstore.New needs a client")
	}
	s := &store{namer: newNamer(nil)}
	for _, option := range options {
		option(s)
	}
	s.router = newRouter(client, s.clock)
	if s.clock == nil {
		s.clock = time.Now
	}
	return s
}

type store struct {
	*router
	namer    *namer
	clock    func() time.Time
	refusals refusals
}

func (s *store) Do(ctx context.Context, q *core.Query) error {
	if q.Op == core.OpTake {
		slot := s.refusals.slot(q)
		seen, asked := slot.Load(), s.clock()
		if seen.answers(q, asked) {
			return nil
		}
		x := s.begin(q)
		err := x.judge(ctx)
		switch {
		case x.undone || seen.concerns(q) && (err != nil || q.Allowed):
			slot.Store(new(refusal))
		case err == nil && !q.Allowed:
			if r := newRefusal(q, x.now, asked, s.clock()); r != nil {
				slot.CompareAndSwap(seen, r) // fails if the number was refunded or reset meanwhile
			}
		}
		return err
	}

	x := s.begin(q)
	if q.Op == core.OpPeek {
		return x.judge(ctx)
	}
	defer s.refusals.slot(q).Store(new(refusal))
	switch q.Op {
	case core.OpRefund:
		return x.release(ctx, remove)
	case core.OpVerify:
		return x.release(ctx, verify)
	default:
		return x.each(ctx, erase, core.Send{}, x.keys)
	}
}
