package nethttp

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/smslimit/smslimit/core"
)

// A Guard is the middleware in steps, for writing an adapter to a framework:
// Covers, then Prepare, then Admit. The zero Guard is not usable: call [NewGuard].
type Guard struct {
	cfg      Config
	patterns []pattern
	needsIP  bool
}

// A passage is one request's way through a guard, in one allocation. It is that
// request's context.
type passage struct {
	context.Context
	request  http.Request
	body     body
	limiter  *core.Limiter
	decision core.Decision
	headers  [5]string
}

type passageKey struct{}

func (p *passage) Value(key any) any {
	if key == (passageKey{}) && p.decision.Allowed {
		return p
	}
	return p.Context.Value(key)
}

// String keeps a printed context from showing the request.
func (*passage) String() string { return "smslimit context" }

// Prepare returns a copy of r under ctx, which takes r's place from here on.
func (g *Guard) Prepare(ctx context.Context, r *http.Request) *http.Request {
	p := &passage{Context: ctx, limiter: g.cfg.Limiter, body: newBody(r, g.cfg.MaxBodyBytes)}
	p.request = *r.WithContext(p)
	return &p.request
}

// Admit judges a request from Prepare. It reports whether to pass it on, and
// otherwise has written the response. unrouted reports whether the request
// matched no route.
func (g *Guard) Admit(w http.ResponseWriter, r *http.Request, unrouted func() bool) bool {
	p, start := r.Context().(*passage), time.Now()
	defer p.body.handOver(r)
	lend := func() *http.Request { return p.body.lend(r) }
	if g.cfg.Skip != nil && g.cfg.Skip(lend()) {
		return true
	}

	number, err := g.cfg.KeyFunc(lend())
	problem := classify(number, err, p.body.err)
	if problem != nil && problem.code == codePhoneMissing && (r.Method == http.MethodOptions || unrouted()) {
		return true
	}
	if r.Method == http.MethodOptions {
		w.WriteHeader(http.StatusNoContent)
		return false
	}
	var request core.Request
	if problem == nil {
		request = g.describe(r, number, lend)
		problem = p.body.err
	}

	var d core.Decision
	if problem != nil {
		p.limiter.ReportBadRequest(p.Context, problem, time.Since(start))
		if err == nil {
			err = problem
		}
	} else if d, err = p.limiter.Take(p.Context, request); err != nil {
		problem = limiterFault(err)
	}
	p.decision = d
	p.setLimitHeaders(w.Header())
	if !d.Allowed {
		g.cfg.OnReject(w, lend(), p.rejection(w.Header(), problem, err))
	}
	return d.Allowed
}

// classify says what is wrong with a KeyFunc's result, if anything.
func classify(number string, err error, bodyFault *fault) *fault {
	if bodyFault != nil {
		return bodyFault
	}
	if err == nil && strings.TrimSpace(number) != "" {
		return nil
	}
	if own, ok := errors.AsType[*fault](err); ok {
		return own
	}
	if err == nil || errors.Is(err, core.ErrPhoneMissing) {
		return errNoNumber
	}
	return errUnreadable // another's error may quote the number
}

func (g *Guard) describe(r *http.Request, number string, lend func() *http.Request) core.Request {
	request := core.Request{Phone: number}
	if g.needsIP {
		request.IP = clientIP(r, g.cfg.TrustedProxies)
	}
	if g.cfg.Keys != nil {
		request.Keys = g.cfg.Keys(lend())
	}
	if g.cfg.Known != nil {
		if e164, err := g.cfg.Limiter.Normalize(number); err == nil {
			request.Known = g.cfg.Known(lend(), e164)
		}
	}
	return request
}

// FromRequest returns the decision that let r through. Send to its Phone, and
// send nothing if ok is false: then no limiter has counted the request.
func FromRequest(r *http.Request) (d core.Decision, ok bool) {
	if p, ok := r.Context().Value(passageKey{}).(*passage); ok {
		return p.decision, true
	}
	return d, false
}

// Refund takes back the send that was counted for r, from every limiter that r
// passed. Call it only if the SMS certainly did not go out. It is an error if
// no limiter has counted r.
func Refund(r *http.Request) (err error) {
	p, ok := r.Context().Value(passageKey{}).(*passage)
	if !ok {
		return errors.New("smslimit: no limiter has counted this request")
	}
	for ok {
		err = errors.Join(err, p.limiter.Refund(r.Context(), p.decision))
		p, ok = p.Context.Value(passageKey{}).(*passage)
	}
	return err
}
