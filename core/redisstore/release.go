package redisstore

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core/internal/store"
)

// refund changes the main key first: that is what makes it happen once.
func (s *redisStore) refund(ctx context.Context, r *request, send store.SendID) error {
	c := &call{action: remove, plan: r.plan, keys: r.keys, argument: encodeSend(send), priority: continuing}
	err := s.do(ctx, c)
	if err != nil {
		c.whenLate(func() { s.followLinks(r, c) })
		return err
	}
	return waitAll(ctx, s.followLinks(r, c))
}

func (s *redisStore) verify(ctx context.Context, r *request) error {
	c := &call{action: verify, plan: r.plan, keys: r.keys, priority: continuing}
	err := s.do(ctx, c)
	if redis.IsTryAgainError(err) {
		// The slot is migrating. Without the owners' key, the worst is that an
		// owner's code verifies a stranger's send to the same number.
		c = &call{action: verify, plan: r.plan, keys: r.keys[:1], priority: continuing}
		err = s.do(ctx, c)
	}
	if err != nil {
		c.whenLate(func() { s.followLinks(r, c) })
		return err
	}
	return waitAll(ctx, s.followLinks(r, c))
}

// followLinks starts to take a send off the keys that the main key has let go of.
func (s *redisStore) followLinks(r *request, c *call) (calls []*call) {
	at, links := readReleased(c)
	for link := range slices.Chunk([]byte(links), linkSize) {
		if len(link) < linkSize || int(link[0]) >= len(linkKinds) {
			continue // not written by this release or an earlier one
		}
		kind, a := linkKinds[link[0]], uncount
		if c.action == verify {
			a = kind.onVerify
		}
		calls = append(calls, s.startCleanUp(r, a, r.keyName(kind.place, digest(link[1:])), store.SendID{At: at}))
	}
	return calls
}

// startUndo starts to take a send off the keys of the given counters.
func (s *redisStore) startUndo(r *request, counters []int, send store.SendID) (calls []*call) {
	for _, i := range counters {
		calls = append(calls, s.startCleanUp(r, undo, r.key(i), send))
	}
	return calls
}

// undoLate takes back a send that was allowed after its caller had been told 503.
func (s *redisStore) undoLate(r *request, c *call) {
	var result store.Result
	result.Clear(r.plan.Plan)
	wasAllowed, send, _ := readJudgement(c, &result)
	if !wasAllowed {
		return
	}
	for i := c.part.from; i < c.part.to; i++ {
		s.startCleanUp(r, undo, r.key(i), send)
	}
}

// startCleanUp submits a call that is worth making even when nobody waits for it.
func (s *redisStore) startCleanUp(r *request, a action, key string, send store.SendID) *call {
	c := &call{action: a, plan: r.plan, keys: []string{key}, argument: encodeSend(send), priority: cleanUp}
	s.layout.submit(context.Background(), c)
	return c
}

func (s *redisStore) reset(ctx context.Context, r *request) error {
	var calls []*call
	for _, key := range r.keys {
		c := &call{action: erase, plan: r.plan, keys: []string{key}, priority: continuing}
		s.layout.submit(ctx, c)
		calls = append(calls, c)
	}
	return waitAll(ctx, calls)
}

// read returns a key's value, or "" if it has none.
func (s *redisStore) read(ctx context.Context, r *request, key string) (string, error) {
	c := &call{action: read, plan: r.plan, keys: []string{key}, priority: continuing}
	err := s.do(ctx, c)
	if err != nil {
		return "", err
	}
	return readValue(c)
}
