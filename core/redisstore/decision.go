package redisstore

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core/internal/store"
)

// A decision is one Take or Peek. There are three ways to make it: atomically, in
// two steps, and key by key. The last two count as they go, and undo that if a
// later key refuses or fails.
type decision struct {
	store *redisStore
	*request
	action   action
	result   *store.Result
	floodIDs []floodID // see call

	ranAfter time.Time // of the first step
	counted  []int     // the counters that steps have counted on so far
}

func (d *decision) decide(ctx context.Context) error {
	if d.store.layout.isOneServer() {
		err := d.atomically(ctx)
		if !keysApart(err) {
			return err
		}
	}
	return d.inTwoSteps(ctx)
}

// atomically judges all keys in one run of the script.
func (d *decision) atomically(ctx context.Context) (err error) {
	d.result.Allowed, err = d.step(ctx, d.newCall(d.action, d.plan.all))
	return err
}

// inTwoSteps judges the number's keys and then the others, which may be on another server.
func (d *decision) inTwoSteps(ctx context.Context) error {
	ownAllow, err := d.together(ctx, d.action, d.plan.own)
	othersAllow := false
	switch {
	case err != nil:
	case ownAllow || d.action == peek:
		othersAllow, err = d.together(ctx, d.action, d.plan.others)
	default:
		// The number has refused. The others can only lengthen the hint, so a failure changes nothing.
		_, _ = d.together(ctx, peek, d.plan.others)
	}

	d.result.Allowed = ownAllow && othersAllow && err == nil
	if !d.result.Allowed {
		d.undo(ctx)
	}
	return err
}

// together judges keys that share a hash tag. A cluster refuses that while their slot migrates.
func (d *decision) together(ctx context.Context, a action, p part) (allowed bool, err error) {
	if p.from == p.to {
		return true, nil
	}
	allowed, err = d.step(ctx, d.newCall(a, p))
	if redis.IsTryAgainError(err) {
		return d.keyByKey(ctx, a, p)
	}
	return allowed, err
}

// keyByKey judges each key in a run of its own.
func (d *decision) keyByKey(ctx context.Context, a action, p part) (allowed bool, err error) {
	allowed = true
	for i := p.from; i < p.to; i++ {
		c := d.newCall(a, newPart(i, []scriptCounter{d.counterAlone(i)}))
		c.alone = true
		if len(c.keys) > 1 {
			c.twinValue, err = d.store.read(ctx, d.request, c.keys[1])
			if err != nil {
				return false, err
			}
			c.keys = c.keys[:1]
		}
		keyAllows, err := d.step(ctx, c)
		if err != nil {
			return false, err
		}
		allowed = allowed && keyAllows
		if !allowed && i == 0 {
			a = peek // there is no send to count on the rest
		}
	}
	return allowed, nil
}

// counterAlone describes a counter that is judged without its twin, and without
// the other keys of its scope. Whether a lock is due depends on those, so it then starts none.
func (d *decision) counterAlone(i int) scriptCounter {
	c, counters := newScriptCounter(d.plan.Plan, i), d.plan.Counters
	c.Twin = false
	sharesScope := slices.ContainsFunc(counters, func(other store.Counter) bool {
		return other.Scope == c.Scope && other.Series != counters[i].Series && len(other.Limits) > 0
	})
	if sharesScope {
		for j := range c.Limits {
			c.Limits[j].Lockout = 0
		}
	}
	return c
}

func (d *decision) newCall(a action, p part) *call {
	c := &call{action: a, plan: d.plan, part: p, keys: d.keysOf(p.from, p.to), priority: starting}
	switch {
	case a == take && p.from == 0:
		c.argument, c.floodIDs = d.links, d.floodIDs
		if d.store.floods.anyJustRefused(d.floodIDs) {
			c.priority = likelyRefused
		}
	case a == take:
		c.send, c.priority = d.result.Send, continuing
	}
	return c
}

// step makes one call, and adds its answer to the result.
func (d *decision) step(ctx context.Context, c *call) (allowed bool, err error) {
	err = d.store.do(ctx, c)
	if err != nil {
		if c.action == take {
			s, r := d.store, d.request
			c.whenLate(func() { s.undoLate(r, c) })
		}
		return false, err
	}

	allowed, send, err := readJudgement(c, d.result)
	if c.part.from == 0 {
		d.result.Send = send
	}
	if d.ranAfter.IsZero() {
		d.ranAfter, d.result.Now = c.ranAfter, c.now
	}
	if allowed && c.action == take && c.part != d.plan.all {
		for i := c.part.from; i < c.part.to; i++ {
			d.counted = append(d.counted, i)
		}
	}
	return allowed, err
}

// undo takes the send off the keys that were counted on, and out of the result.
// If that fails a count stays behind, which is safe.
func (d *decision) undo(ctx context.Context) {
	_ = waitAll(ctx, d.store.startUndo(d.request, d.counted, d.result.Send))
	for _, i := range d.counted {
		for _, limit := range d.plan.Counters[i].Limits {
			usage := &d.result.Usages[limit.Index]
			usage.Used = max(0, usage.Used-1)
			if usage.Used == 0 {
				usage.FreesIn = 0
			}
		}
	}
}
