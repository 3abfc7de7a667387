// Package nethttp puts a limiter in front of an HTTP handler. It holds all the
// HTTP logic; the Gin and Echo adapters are built on it.
package nethttp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/smslimit/smslimit/core"
)

const defaultMaxBodyBytes = 1 << 20

// Config sets up the middleware. The zero value guards every request with the
// default rules, in memory, by the field "phone".
//
// Its funcs may read the request's body: the handler still gets all of it.
type Config struct {
	// Limiter judges the requests. Nil is core.New(core.Options{}).
	Limiter *core.Limiter

	// KeyFunc finds the number. Nil is Field("phone").
	KeyFunc KeyFunc

	// Routes lists the paths to guard, for any method, as the framework registers
	// them. Nil guards every request that comes through.
	Routes []string

	// Skip passes a request on unjudged, so [FromRequest] reports false. Nil skips none.
	Skip func(*http.Request) bool

	// Keys supplies [core.Request.Keys]. It is required if a rule counts by one.
	Keys func(*http.Request) map[string]string

	// Known supplies [core.Request.Known], given the number in E.164 form. Nil
	// knows nobody.
	Known func(r *http.Request, phone string) bool

	// OnReject writes the status and body of a refusal; Retry-After and the other
	// headers are already set. Nil writes the Rejection as RFC 9457 JSON.
	OnReject func(http.ResponseWriter, *http.Request, Rejection)

	// MaxBodyBytes is the largest body that the funcs above can read. Zero is 1 MiB.
	MaxBodyBytes int64

	// TrustedProxies are the peers whose X-Forwarded-For is believed. Nil trusts none.
	TrustedProxies []netip.Prefix
}

// NewGuard checks cfg and panics with every mistake in it.
func NewGuard(cfg Config) *Guard {
	var mistakes []error
	report := func(field, problem string) {
		mistakes = append(mistakes, fmt.Errorf("smslimit: Config.%s %s", field, problem))
	}
	if cfg.Limiter == nil {
		cfg.Limiter, _ = core.New(core.Options{}) // the zero Options are valid
	}
	if cfg.KeyFunc == nil {
		cfg.KeyFunc = Field("phone")
	}
	if cfg.OnReject == nil {
		cfg.OnReject = writeProblem
	}
	if cfg.MaxBodyBytes = cmp.Or(cfg.MaxBodyBytes, defaultMaxBodyBytes); cfg.MaxBodyBytes < 0 {
		report("MaxBodyBytes", "is negative")
	}
	cfg.TrustedProxies = slices.Clone(cfg.TrustedProxies)
	g := &Guard{cfg: cfg}

	if cfg.Routes != nil && len(cfg.Routes) == 0 {
		report("Routes", "is empty, which would guard nothing; nil guards everything")
	}
	for i, path := range cfg.Routes {
		if !isPath(path) {
			report(fmt.Sprintf("Routes[%d]", i), fmt.Sprintf(`is %q, not a path such as "/sms/send"`, path))
		}
		g.patterns = append(g.patterns, newPattern(path))
	}
	for i, p := range cfg.TrustedProxies {
		if !p.IsValid() {
			report(fmt.Sprintf("TrustedProxies[%d]", i), "is not a valid prefix")
		} else if p.Addr().Is4In6() && p.Bits() >= 96 {
			cfg.TrustedProxies[i] = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
		}
	}
	for _, scope := range cfg.Limiter.Scopes() {
		if scope == core.ByIP {
			g.needsIP = true
		} else if scope != core.ByPhone && !scope.Shared() && cfg.Keys == nil {
			report("Keys", fmt.Sprintf("is nil, but a rule counts by %q", scope))
		}
	}
	if mistakes != nil {
		panic(errors.Join(mistakes...))
	}
	return g
}
