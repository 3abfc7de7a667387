package core

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/smslimit/smslimit/core/phone"
)

// An Outcome is how a call ended. No [Event] has the zero Outcome.
type Outcome string

// The outcomes of Take, Refund, Verified and Reset. Peek and Status have none.
const (
	OutcomeAllowed     Outcome = "allowed"
	OutcomeRefused     Outcome = "refused"
	OutcomeLockStarted Outcome = "lock_started" // a refusal that began a lock-out
	OutcomeBadRequest  Outcome = "bad_request"
	OutcomeRefunded    Outcome = "refunded"
	OutcomeVerified    Outcome = "verified"
	OutcomeReset       Outcome = "reset"
	OutcomeStoreError  Outcome = "store_error"
	OutcomeCanceled    Outcome = "canceled" // the caller's context ended first
)

// An Event describes one call to [Options.Observe]. It holds no number in clear,
// and fields that do not apply are zero.
type Event struct {
	Limiter  string // Options.Name
	Outcome  Outcome
	Rule     string // that refused or locked; otherwise empty
	Phone    string // masked; empty if none was read
	Duration time.Duration
	Fallback bool  // the store failed, and Options.Fallback was asked
	Err      error // why the request was bad, or how the store failed
}

// ReportBadRequest lets middleware show the observer and the log a request that
// it turned away before Take. err must not hold the number.
func (l *Limiter) ReportBadRequest(ctx context.Context, err error, took time.Duration) {
	l.emit(ctx, Event{Outcome: OutcomeBadRequest, Duration: took, Err: err})
}

// An observation gathers what a call has to report.
type observation struct {
	start       time.Time // zero if nobody listens
	outcome     Outcome
	phone, rule string
	fellBack    error
}

func (l *Limiter) begin() (o observation) {
	if l.options.Observe != nil || l.options.Logger != nil {
		o.start = time.Now()
	}
	return o
}

func (l *Limiter) finish(ctx context.Context, o *observation, err error) {
	if o.start.IsZero() {
		return
	}
	switch {
	case err == nil:
		err = o.fellBack
	case !errors.Is(err, ErrUnavailable):
		o.outcome = OutcomeBadRequest
	case ctx.Err() != nil:
		o.outcome = OutcomeCanceled
	default:
		o.outcome = OutcomeStoreError
	}
	l.emit(ctx, Event{
		Outcome: o.outcome, Rule: o.rule, Phone: phone.Mask(o.phone),
		Duration: time.Since(o.start), Fallback: o.fellBack != nil, Err: err,
	})
}

func (l *Limiter) emit(ctx context.Context, e Event) {
	e.Limiter = l.options.Name
	if l.options.Observe != nil {
		l.options.Observe(ctx, e)
	}
	level := slog.LevelInfo
	if e.Outcome == OutcomeAllowed || e.Outcome == OutcomeVerified || e.Outcome == OutcomeStoreError {
		level = slog.LevelDebug // an outage is logged once, by noteHealth
	}
	if log := l.options.Logger; log != nil && log.Enabled(ctx, level) {
		attrs := []slog.Attr{
			slog.String("limiter", e.Limiter), slog.String("phone", e.Phone), slog.String("rule", e.Rule),
			slog.Duration("took", e.Duration), slog.Bool("fallback", e.Fallback),
		}
		if e.Err != nil {
			attrs = append(attrs, slog.String("error", e.Err.Error()))
		}
		log.LogAttrs(ctx, level, "smslimit: "+string(e.Outcome), attrs...)
	}
}

// noteHealth logs the start and end of an outage. It ends only after a second
// without failures, so that a store that fails in part is not logged per request.
func (l *Limiter) noteHealth(ctx context.Context, err error) {
	log := func() *slog.Logger { return cmp.Or(l.options.Logger, slog.Default()).With("limiter", l.options.Name) }
	if err != nil {
		if l.failedAt.Swap(new(time.Now())) == nil {
			log().ErrorContext(ctx, "smslimit: the store is failing", "error", err)
		}
	} else if last := l.failedAt.Load(); last != nil && time.Since(*last) >= time.Second && l.failedAt.CompareAndSwap(last, nil) {
		log().InfoContext(ctx, "smslimit: the store has recovered")
	}
}
