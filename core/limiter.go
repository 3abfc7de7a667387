// Package core limits how often an SMS goes to a phone number. It knows nothing
// of HTTP or Redis, so it suits a queue worker or a gRPC service as it is.
package core

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Limiter judges requests to send an SMS. It is safe for concurrent use and
// needs no closing. The zero Limiter is not usable: call [New].
//
// It keeps a record of each send, which suits a few sends per key and day. For
// general API traffic, use a token bucket.
type Limiter struct {
	options  Options
	exempt   map[string]bool
	plans    plans
	calendar Calendar
	failedAt atomic.Pointer[time.Time] // the store's latest failure; nil outside an outage
}

// Take judges a request and, if every rule allows it, counts it for all of
// them. A refusal by a rule is a Decision, not an error.
func (l *Limiter) Take(ctx context.Context, r Request) (d Decision, err error) {
	o := l.begin()
	err = l.judge(ctx, OpTake, &r, &d, &o)
	l.finish(ctx, &o, err)
	return d, err
}

// Peek reports whether Take would allow the request now, and changes nothing.
func (l *Limiter) Peek(ctx context.Context, r Request) (d Decision, err error) {
	err = l.judge(ctx, OpPeek, &r, &d, new(observation))
	return d, err
}

// Refund takes back the send that d allowed. Call it only if the SMS certainly
// did not go out. It lifts no lock, works after ctx is cancelled, and does
// nothing for a refusal or a send already refunded, so it is safe to retry.
func (l *Limiter) Refund(ctx context.Context, d Decision) error {
	if d.Allowed && d.Phone == "" {
		return errors.New("smslimit: Refund needs the Decision as Take returned it, not a decoded copy")
	}
	if d.key == "" {
		return nil
	}
	o := l.begin()
	o.outcome, o.phone = OutcomeRefunded, d.Phone
	q := l.query(OpRefund, l.plans.number)
	defer queries.Put(q)
	q.Values, q.Send = append(q.Values, d.key), d.send

	var err error
	if ctx = context.WithoutCancel(ctx); d.fallback && l.options.Fallback != nil {
		err = unavailable(l.options.Fallback.Do(ctx, q))
	} else {
		err = l.ask(ctx, q)
	}
	l.finish(ctx, &o, err)
	return err
}

// Verified reports that the code sent to phone was entered. It takes that
// number's latest send off the Unverified rules, once, whichever instance
// counted it. It works after ctx is cancelled.
func (l *Limiter) Verified(ctx context.Context, phone string) error {
	n := new(number)
	if err := n.parse(phone, l.options.Region); err != nil {
		return err
	}
	return l.change(context.WithoutCancel(ctx), OpVerify, OutcomeVerified, l.plans.number, &Request{}, n)
}

// Reset clears the counts and locks of the number, IP and keys that r names,
// and never a shared budget. Other instances see it within 250 ms.
func (l *Limiter) Reset(ctx context.Context, r Request) error {
	n := new(number)
	if err := n.parse(r.Phone, l.options.Region); err != nil && !errors.Is(err, ErrPhoneMissing) {
		return err
	}
	counters := r.named(l.plans.resettable, n)
	if len(counters) == 0 {
		return ErrPhoneMissing
	}
	return l.change(ctx, OpReset, OutcomeReset, counters, &r, n)
}

// Normalize returns phone as [Decision.Phone] would give it, so that the
// handler that checks a code can look it up under the same spelling.
func (l *Limiter) Normalize(phone string) (string, error) {
	var n number
	err := n.parse(phone, l.options.Region)
	return n.E164(), err
}

// Scopes tells middleware which scopes the rules count in, so what it must supply.
func (l *Limiter) Scopes() (scopes []Scope) {
	for _, r := range l.options.Rules {
		if !slices.Contains(scopes, r.By) {
			scopes = append(scopes, r.By)
		}
	}
	return scopes
}

func (l *Limiter) judge(ctx context.Context, op Op, r *Request, d *Decision, o *observation) error {
	n := new(number)
	err := n.parse(r.Phone, l.options.Region)
	if err != nil {
		return err
	}
	o.phone = n.E164()
	if l.exempt[n.Key()] {
		d.Allowed, d.Phone, d.Remaining, o.outcome = true, n.E164(), math.MaxInt, OutcomeAllowed
		return nil
	}
	if err := l.options.admit(n); err != nil {
		return err
	}

	q := l.query(op, l.plans.counters(n, r.Known))
	defer queries.Put(q)
	if err := q.fill(r, n); err != nil {
		return err
	}
	if o.fellBack, err = l.askEither(ctx, q); err != nil {
		return err
	}

	d.Phone = n.E164()
	q.explain(d)
	if d.Allowed {
		o.outcome = OutcomeAllowed
		if op == OpTake {
			d.key, d.send, d.fallback = q.Values[0], q.Send, o.fellBack != nil
		}
		return nil
	}
	o.outcome, o.rule = OutcomeRefused, d.Rule
	for i := range q.States {
		if q.States[i].LockStarted {
			o.outcome, o.rule = OutcomeLockStarted, q.States[i].LockedBy
		}
	}
	return nil
}

// change applies op to the store and the fallback, as either may hold the counts.
func (l *Limiter) change(ctx context.Context, op Op, outcome Outcome, counters []Counter, r *Request, n *number) error {
	o := l.begin()
	o.outcome, o.phone = outcome, n.E164()
	q := l.query(op, counters)
	defer queries.Put(q)
	err := q.fill(r, n)
	if err == nil {
		err = l.ask(ctx, q)
		if l.options.Fallback != nil {
			err = errors.Join(err, unavailable(l.options.Fallback.Do(ctx, q)))
		}
	}
	l.finish(ctx, &o, err)
	return err
}

// askEither turns to the fallback if the store fails, and then returns that
// failure as fellBack.
func (l *Limiter) askEither(ctx context.Context, q *Query) (fellBack, err error) {
	err = l.ask(ctx, q)
	if err == nil || l.options.Fallback == nil || ctx.Err() != nil {
		return nil, err
	}
	q.clearAnswer()
	return err, unavailable(l.options.Fallback.Do(ctx, q))
}

func (l *Limiter) ask(ctx context.Context, q *Query) error {
	if err := ctx.Err(); err != nil {
		return unavailable(err)
	}
	err := l.options.Store.Do(ctx, q)
	if err == nil || ctx.Err() == nil { // a caller who gave up says nothing about the store
		l.noteHealth(ctx, err)
	}
	return unavailable(err)
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

var queries = sync.Pool{New: func() any { return new(Query) }}

// query returns a pooled Query, which spares a decision any allocation.
func (l *Limiter) query(op Op, counters []Counter) *Query {
	q := queries.Get().(*Query)
	q.Op, q.Counters, q.Values = op, counters, q.Values[:0]
	q.Limiter, q.Calendar, q.Timeout = l.options.Name, &l.calendar, l.options.Timeout
	q.clearAnswer()
	return q
}

func (q *Query) clearAnswer() {
	q.States = slices.Grow(q.States[:0], len(q.Counters))[:len(q.Counters)]
	for i := range q.States {
		q.States[i] = State{Entries: q.States[i].Entries[:0]}
	}
}

func (q *Query) fill(r *Request, n *number) error {
	for i := range q.Counters {
		value := r.value(q.Counters[i].Scope, n)
		if value == "" {
			return fmt.Errorf("%w: a rule counts by %q", ErrKeyMissing, q.Counters[i].Scope)
		}
		q.Values = append(q.Values, value)
	}
	return nil
}
