// Package redisstore keeps a limiter's counts in Redis, so that all instances
// share them. It works on one server, Sentinel, Cluster and Ring, and behind a
// sharding proxy.
package redisstore

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"runtime"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/internal/store"
)

// An Option changes a default of [New]. It must not be nil.
type Option func(*redisStore)

// WithSecret keys the hash that stands for a number in Redis. Without one,
// whoever can read the keys can find a number by trying them all. All instances
// need the same secret, and changing it starts every count afresh.
//
// It panics if secret is empty, as it is when a variable was not set.
func WithSecret(secret []byte) Option {
	if len(secret) == 0 {
		panic("smslimit: redisstore.WithSecret needs a secret; for none, leave the option out")
	}
	return func(s *redisStore) { s.digester = newDigester(secret) }
}

// WithClock takes the time from now, usually [time.Now], and not from the
// server. It is for servers that refuse TIME and for tests that span days.
// Instances then agree only as well as their clocks do.
func WithClock(now func() time.Time) Option {
	return func(s *redisStore) { s.layout.clientClock, s.floods.clock = now, now }
}

// New returns a store on client, which the caller keeps and closes. It does not
// contact Redis, and panics if client is nil.
//
// Do not change a Ring's shards with SetAddrs: the store must know each number's
// own shard, and fails a number that has moved.
func New(client redis.UniversalClient, options ...Option) core.Store {
	if v := reflect.ValueOf(client); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		panic("smslimit: redisstore.New needs a client")
	}
	floods := newFloods()
	s := &redisStore{layout: newLayout(client, floods), digester: newDigester(nil), floods: floods}
	for _, option := range options {
		option(s)
	}
	return s
}

type redisStore struct {
	layout   *layout
	digester *digester
	plans    planCache
	floods   *floods
}

// Take implements [store.Store].
func (s *redisStore) Take(ctx context.Context, k store.Keys, result *store.Result) error {
	flooded := s.refuseFlood(k, result)
	if flooded {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, k.Plan.Timeout, errTimeout)
	defer cancel()
	ids := s.floods.ids(k)
	d := decision{store: s, request: s.newRequest(k), action: take, result: result, floodIDs: ids}
	err := d.decide(ctx)
	if errors.Is(err, errFlooded) {
		flooded = s.refuseFlood(k, result)
		if flooded {
			return nil
		}
		d.floodIDs = nil // the refusal has just ended, so this time it must be sent
		err = d.decide(ctx)
	}
	if err == nil {
		s.floods.recordResult(k.Plan, ids, time.Since(d.ranAfter), result)
	}
	return err
}

// refuseFlood reports whether it has answered from memory.
func (s *redisStore) refuseFlood(k store.Keys, result *store.Result) bool {
	refused, renew := s.floods.refuse(k, result)
	if renew {
		go s.renewFlood(s.newRequest(k), s.floods.ids(k))
	}
	// These refusals never wait, so callers in a loop would keep every core from
	// the requests that do, until those time out.
	if refused && rand.N(yieldEvery) == 0 {
		runtime.Gosched()
	}
	return refused
}

// renewFlood looks whether the keys still refuse. If it fails, the refusal just ends.
func (s *redisStore) renewFlood(r *request, ids []floodID) {
	ctx, cancel := context.WithTimeout(context.Background(), r.plan.Timeout)
	defer cancel()
	d := decision{store: s, request: r, action: peek, result: new(store.Result)}
	d.result.Clear(r.plan.Plan)
	err := d.decide(ctx)
	if err == nil {
		s.floods.recordResult(r.plan.Plan, ids, time.Since(d.ranAfter), d.result)
	}
}

// Peek implements [store.Store].
func (s *redisStore) Peek(ctx context.Context, k store.Keys, result *store.Result) error {
	ctx, cancel := context.WithTimeoutCause(ctx, k.Plan.Timeout, errTimeout)
	defer cancel()
	d := decision{store: s, request: s.newRequest(k), action: peek, result: result}
	return d.decide(ctx)
}

// Refund implements [store.Store].
func (s *redisStore) Refund(ctx context.Context, k store.Keys, send store.SendID) error {
	return s.change(ctx, k, func(ctx context.Context, r *request) error { return s.refund(ctx, r, send) })
}

// Verify implements [store.Store].
func (s *redisStore) Verify(ctx context.Context, k store.Keys) error {
	return s.change(ctx, k, s.verify)
}

// Reset implements [store.Store].
func (s *redisStore) Reset(ctx context.Context, k store.Keys) error {
	return s.change(ctx, k, s.reset)
}

// change runs a call that may end a refusal.
func (s *redisStore) change(ctx context.Context, k store.Keys, apply func(context.Context, *request) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, k.Plan.Timeout, errTimeout)
	defer cancel()
	defer s.floods.forget(k)
	return apply(ctx, s.newRequest(k))
}
