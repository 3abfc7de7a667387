package nethttp

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/smslimit/smslimit/core"
)

const (
	codePhoneMissing = "phone_missing"
	codePhoneInvalid = "phone_invalid"
	codeBodyInvalid  = "body_invalid"
)

// A Rejection is why a request was turned away. All but Decision and Err is fit
// for the client, and is what the default response holds. Fields that do not
// apply are zero.
type Rejection struct {
	Status int    `json:"status"`
	Code   string `json:"code"` // such as "rate_limited" or "phone_invalid"
	Detail string `json:"detail"`

	// Rule is set with a 429, and reads "shared" for a shared budget.
	Rule string `json:"rule,omitempty"`

	// RetryAfter is in seconds, rounded up, and is set with a 429 or 503.
	RetryAfter int `json:"retry_after,omitempty"`

	Decision core.Decision `json:"-"` // zero unless Status is 429
	Err      error         `json:"-"` // nil if Status is 429
}

// A fault is an error whose text the client may see.
type fault struct {
	status       int
	code, detail string
}

func (f *fault) Error() string { return f.detail }

// Is lets a KeyFunc that tries several places test for core.ErrPhoneMissing.
func (f *fault) Is(target error) bool {
	return f.code == codePhoneMissing && target == core.ErrPhoneMissing || f.code == codePhoneInvalid && target == core.ErrPhoneInvalid
}

var (
	errNoNumber     = &fault{http.StatusBadRequest, codePhoneMissing, "no phone number"}
	errUnreadable   = &fault{http.StatusBadRequest, codePhoneInvalid, "the phone number could not be read"}
	errNotScalar    = &fault{http.StatusBadRequest, codePhoneInvalid, "the phone number must be one string or a whole number"}
	errAmbiguous    = &fault{http.StatusBadRequest, "phone_ambiguous", "the request has two different values for the phone number"}
	errBadJSON      = &fault{http.StatusBadRequest, codeBodyInvalid, "the body is not valid JSON, or is nested over 10,000 deep"}
	errBadMultipart = &fault{http.StatusBadRequest, codeBodyInvalid, "the body is not valid multipart, or has over 1,000 parts"}
	errBodyBroken   = &fault{http.StatusBadRequest, codeBodyInvalid, "the body was cut short, or earlier middleware has consumed it"}
	errBodyTooLarge = &fault{http.StatusRequestEntityTooLarge, "body_too_large", "the body is too large"}
	errBodyType     = &fault{http.StatusUnsupportedMediaType, "body_unsupported", "the body must be JSON, a form or multipart"}
	errBodyEncoding = &fault{http.StatusUnsupportedMediaType, "body_unsupported", "the body must not be compressed"}
	errUnavailable  = &fault{http.StatusServiceUnavailable, "unavailable", "codes cannot be sent just now"}
	errRateLimited  = &fault{http.StatusTooManyRequests, "rate_limited", "too many codes were requested"}
	errLocked       = &fault{http.StatusTooManyRequests, "locked", "locked for requesting too many codes"}
)

func limiterFault(err error) *fault {
	switch {
	case errors.Is(err, core.ErrUnavailable):
		return errUnavailable
	case errors.Is(err, core.ErrPhoneMissing):
		return errNoNumber
	case errors.Is(err, core.ErrPhoneNotAllowed):
		return &fault{http.StatusForbidden, "phone_not_allowed", err.Error()}
	case errors.Is(err, core.ErrKeyMissing):
		return &fault{http.StatusBadRequest, "key_missing", err.Error()}
	}
	return &fault{http.StatusBadRequest, codePhoneInvalid, err.Error()}
}

// setHeader is Header.Set without its allocation; name must be canonical.
func (p *passage) setHeader(h http.Header, slot int, name, value string) {
	p.headers[slot] = value
	h[name] = p.headers[slot : slot+1 : slot+1]
}

func (p *passage) setLimitHeaders(h http.Header) {
	if d := &p.decision; d.Limit > 0 {
		p.setHeader(h, 0, "X-Ratelimit-Limit", strconv.Itoa(d.Limit))
		p.setHeader(h, 1, "X-Ratelimit-Remaining", strconv.Itoa(d.Remaining))
		p.setHeader(h, 2, "X-Ratelimit-Reset", strconv.FormatInt((d.ResetAt.UnixMilli()+999)/1000, 10))
	}
}

// rejection describes a fault or, if there is none, a refusal, and sets its headers.
func (p *passage) rejection(h http.Header, f *fault, err error) Rejection {
	rej := Rejection{Decision: p.decision, Err: err}
	switch d := &p.decision; f {
	case nil:
		f, rej.Rule, rej.RetryAfter = errRateLimited, d.Rule, int((d.RetryAfter+time.Second-1)/time.Second)
		if d.Locked {
			f = errLocked
		}
		if d.Shared {
			rej.Rule = "shared"
		}
	case errUnavailable:
		rej.RetryAfter = 2
	}
	rej.Status, rej.Code, rej.Detail = f.status, f.code, f.detail
	p.setHeader(h, 3, "Cache-Control", "no-store")
	if rej.RetryAfter > 0 {
		p.setHeader(h, 4, "Retry-After", strconv.Itoa(rej.RetryAfter))
	}
	return rej
}

func writeProblem(w http.ResponseWriter, _ *http.Request, rej Rejection) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(rej.Status)
	_ = json.NewEncoder(w).Encode(&struct { // fails only if the client has gone
		Type  string `json:"type"`
		Title string `json:"title"`
		Rejection
	}{"about:blank", http.StatusText(rej.Status), rej})
}
