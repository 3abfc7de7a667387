// Package plumbing gives the middleware what it needs from a core.Limiter,
// without adding to the methods that users see.
package plumbing

import (
	"context"
	"time"
)

// Limiter is the side of a core.Limiter that faces the middleware. Request and
// Decision are those of package core, which this package cannot import.
type Limiter[Request, Decision any] interface {
	// Needs says what the rules ask of a request. Update can change the answer.
	Needs() Needs

	// Lacks tells the limiter what a middleware cannot supply, so that Update
	// refuses rules that would fail all of its requests.
	Lacks(part Part)

	// Take is core.Limiter.Take with a captcha to fall back on. If only Challenge
	// rules refuse, it calls human and, on true, takes again as Human. The observer
	// sees one outcome. With a nil human, no captcha is set up.
	Take(ctx context.Context, r Request, human func() bool) (Decision, error)

	// ReportBadRequest shows the observer and the log a request that was turned
	// away before Take. err must not hold the number.
	ReportBadRequest(ctx context.Context, err error, took time.Duration)
}

// A Part of a request is one that only the application can supply.
type Part uint32

// The parts.
const (
	Purpose Part = 1 << iota
	Keys
)

// Needs lists the parts of a request that some rule reads.
type Needs struct {
	IP, Purpose, Known bool
	Keys               []string // the application's own scopes
	Region             string   // Options.Region, by which a number without a country code is read
}

// An Accessor is embedded in core.Limiter. It has no exported field or method, so
// only [Open] gets through.
type Accessor[Request, Decision any] struct{ inside Limiter[Request, Decision] }

// NewAccessor returns an accessor for inside.
func NewAccessor[Request, Decision any](inside Limiter[Request, Decision]) Accessor[Request, Decision] {
	return Accessor[Request, Decision]{inside}
}

func (a Accessor[Request, Decision]) open() Limiter[Request, Decision] { return a.inside }

// Open returns the middleware's side of a *core.Limiter.
func Open[Request, Decision any](l interface {
	open() Limiter[Request, Decision]
}) Limiter[Request, Decision] {
	return l.open()
}
