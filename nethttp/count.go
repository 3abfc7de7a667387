package nethttp

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/smslimit/smslimit/core"
)

// FromRequest returns the decision that let r through. Send to its Phone, and
// send nothing if ok is false: then no limiter has counted the request.
//
// After several limiters it is the last one's decision, with the longest
// RetryAfter and the smallest Remaining of them all.
func FromRequest(r *http.Request) (d core.Decision, ok bool) {
	c := latestCount(r)
	if c == nil {
		return d, false
	}
	c.markSeen()
	return c.tighten(c.decision), true
}

// Refund takes back the send that was counted for r, from every limiter that r
// passed. Call it only if the SMS certainly did not go out. It is an error if
// no limiter has counted r.
func Refund(r *http.Request) error {
	c := latestCount(r)
	if c == nil {
		return errors.New("smslimit: no limiter has counted this request")
	}
	return c.refundAll(r.Context())
}

// A count is a send as one limiter counted it. A request's context holds the
// latest, which leads to those of earlier limiters. Nil is the empty list.
type count struct {
	limiter  *core.Limiter
	decision core.Decision
	purpose  string
	human    bool // it took a captcha to allow the send
	earlier  *count

	seen     atomic.Bool // a handler has had the decision, and may have sent
	allowed  atomic.Bool // Guard.Allow has returned it
	refunded atomic.Bool
}

type countKey struct{}

func latestCount(r *http.Request) *count {
	c, _ := r.Context().Value(countKey{}).(*count)
	return c
}

// recordIn changes r in place. Bridges to other frameworks copy only values
// that were stored by context.WithValue.
func (c *count) recordIn(r *http.Request) {
	*r = *r.WithContext(context.WithValue(r.Context(), countKey{}, c))
}

// find returns the count that limiter already holds for request, whose number
// must be in E.164 form.
func (c *count) find(limiter *core.Limiter, request core.Request) *count {
	for ; c != nil; c = c.earlier {
		if c.limiter == limiter && c.decision.Phone == request.Phone && samePurpose(c.purpose, request.Purpose) && !c.refunded.Load() {
			return c
		}
	}
	return nil
}

// samePurpose lets no purpose match any, because Update may add or remove the
// rules' purposes between two passes of one request.
func samePurpose(a, b string) bool {
	return a == "" || b == "" || strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
}

// allowedBy reports whether Guard.Allow has returned a count of limiter's.
func (c *count) allowedBy(limiter *core.Limiter) bool {
	for ; c != nil; c = c.earlier {
		if c.limiter == limiter && c.allowed.Load() {
			return true
		}
	}
	return false
}

func (c *count) passedCaptcha() bool {
	return c != nil && (c.human || c.earlier.passedCaptcha())
}

func (c *count) markSeen() {
	for ; c != nil; c = c.earlier {
		c.seen.Store(true)
	}
}

// tighten gives d the longest wait and the least room in the list.
func (c *count) tighten(d core.Decision) core.Decision {
	for ; c != nil; c = c.earlier {
		other := &c.decision
		if other.RetryAfter > d.RetryAfter {
			d.RetryAfter, d.Rule, d.Shared = other.RetryAfter, other.Rule, other.Shared
		}
		if other.Remaining < d.Remaining || other.Remaining == d.Remaining && other.ResetAt.After(d.ResetAt) {
			d.Remaining, d.Limit, d.ResetAt = other.Remaining, other.Limit, other.ResetAt
		}
	}
	return d
}

func (c *count) refund(ctx context.Context) error {
	c.refunded.Store(true)
	return c.limiter.Refund(ctx, c.decision)
}

func (c *count) refundAll(ctx context.Context) (err error) {
	for ; c != nil; c = c.earlier {
		err = errors.Join(err, c.refund(ctx))
	}
	return err
}
