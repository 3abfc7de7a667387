// Package adapter is what a framework's adapter needs from package nethttp,
// without adding to the names that users see.
package adapter

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
)

// Middleware is the side of nethttp's middleware that faces a framework.
type Middleware interface {
	// Covers says how Config.Routes applies to r. pattern is the route that the
	// framework matched, if any.
	Covers(r *http.Request, pattern string) Coverage

	// Serve judges a covered request. It either calls next, which returns the
	// response's status, or answers and returns false. It changes r's body and
	// context in place, so r must be a copy.
	Serve(w http.ResponseWriter, r *http.Request, coverage Coverage, routing Routing, next func() (status int)) bool
}

// Open returns the framework's side of the result of nethttp.Middleware.
func Open(middleware func(http.Handler) http.Handler) Middleware {
	handler := middleware(nil) // an adapter passes each request on by itself, so there is no next handler
	return handler.(Middleware)
}

// Coverage is how closely a request matches Config.Routes. More is closer.
type Coverage int

// The coverages.
const (
	NotCovered      Coverage = iota
	CoveredIfNumber          // a near miss, such as /api/sms/send for /sms/send
	Covered
)

// Routing is what is known beforehand about where a request will end.
type Routing int

// The routings.
const (
	Unknown  Routing = iota // a router may follow, and cannot be asked
	Routed                  // a route's handler will run
	Unrouted                // no route matched, but a catch-all may still send
)

// A Link leads from a request to its framework's context, until it is cut.
// Frameworks reuse their contexts, so a request that is kept past its handler
// would otherwise lead to another user's.
type Link[Context any] struct {
	context Context
	cut     atomic.Bool
}

type linkKey[Context any] struct{}

// NewLink returns a copy of r that leads to c.
func NewLink[Context any](r *http.Request, c Context) (*http.Request, *Link[Context]) {
	link := &Link[Context]{context: c}
	return r.WithContext(context.WithValue(r.Context(), linkKey[Context]{}, link)), link
}

// Cut ends the link.
func (l *Link[Context]) Cut() { l.cut.Store(true) }

// Follow returns the context that r leads to, or the zero Context.
func Follow[Context any](r *http.Request) (c Context) {
	if link, ok := r.Context().Value(linkKey[Context]{}).(*Link[Context]); ok && !link.cut.Load() {
		return link.context
	}
	return c
}

// SetParam gives r one of the framework's path parameters. It is set in lower
// case too, because Echo's Bind ignores case and so Field must.
func SetParam(r *http.Request, name, value string) {
	r.SetPathValue(name, value)
	if lower := strings.ToLower(name); r.PathValue(lower) == "" {
		r.SetPathValue(lower, value)
	}
}
