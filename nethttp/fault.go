package nethttp

import (
	"errors"
	"net/http"

	"github.com/smslimit/smslimit/core"
)

// A fault is an error whose text the client may see.
type fault struct {
	status  int
	code    string
	kind    error  // the error of package core that it matches, if any
	subject string // set if problem is about one value, which may be the number or another
	problem string
}

const theNumber = "the phone number"

var (
	errNoNumber   = &fault{http.StatusBadRequest, "phone_missing", core.ErrPhoneMissing, theNumber, "is missing"}
	errUnreadable = &fault{http.StatusBadRequest, "phone_invalid", core.ErrPhoneInvalid, theNumber, "could not be read"}
	errAmbiguous  = &fault{http.StatusBadRequest, "phone_ambiguous", core.ErrPhoneAmbiguous, theNumber, "can be read in two ways"}
	errNotAllowed = &fault{http.StatusForbidden, "phone_not_allowed", core.ErrPhoneNotAllowed, theNumber, "is not allowed"}
	errNotScalar  = errUnreadable.saying("must be one string or a whole number")
	errTwoValues  = errAmbiguous.saying("has two different values in the request")

	errKeyMissing  = &fault{status: http.StatusBadRequest, code: "key_missing", kind: core.ErrKeyMissing, problem: "a key is missing"}
	errUnavailable = &fault{status: http.StatusServiceUnavailable, code: "unavailable", kind: core.ErrUnavailable, problem: "codes cannot be sent just now"}

	errBodyBroken   = &fault{status: http.StatusBadRequest, code: "body_invalid", problem: "the body was cut short, or the server has already consumed it"}
	errBadJSON      = errBodyBroken.saying("the body is not valid JSON, or is nested over 10,000 deep")
	errBadMultipart = errBodyBroken.saying("the body is not valid multipart, or has over 1,000 parts, or a part's header is over 8 KiB")
	errBodyTooLarge = &fault{status: http.StatusRequestEntityTooLarge, code: "body_too_large", problem: "the body is too large"}
	errBodyType     = &fault{status: http.StatusUnsupportedMediaType, code: "body_unsupported", problem: "the body must be JSON, a form or multipart"}
	errBodyEncoding = errBodyType.saying("the body must not be compressed")

	errRateLimited = &fault{status: http.StatusTooManyRequests, code: "rate_limited", problem: "too many codes were requested"}
	errLocked      = &fault{status: http.StatusTooManyRequests, code: "locked", problem: "locked for requesting too many codes"}
	errChallenge   = &fault{status: http.StatusTooManyRequests, code: "challenge_required", problem: "solve the captcha and try again"}
)

func (f *fault) Error() string {
	if f.subject == "" {
		return f.problem
	}
	return f.subject + " " + f.problem
}

// Unwrap lets a KeyFunc that tries several places test for core.ErrPhoneMissing.
func (f *fault) Unwrap() error { return f.kind }

// saying returns f with another problem.
func (f *fault) saying(problem string) *fault {
	other := *f
	other.problem = problem
	return &other
}

// about returns f as said of another value than the number.
func (f *fault) about(subject string) *fault {
	other := *f
	if f.subject != "" {
		other.subject = subject
	}
	return &other
}

// privateFault describes any error without its text, which may quote the number.
func privateFault(err error) *fault {
	if own, ok := errors.AsType[*fault](err); ok {
		return own
	}
	for _, f := range []*fault{errUnavailable, errNoNumber, errAmbiguous, errNotAllowed, errKeyMissing} {
		if errors.Is(err, f.kind) {
			return f
		}
	}
	return errUnreadable
}

// limiterFault describes an error of package core or phone. Their text helps the
// user and holds no number, but a store's is for the operator.
func limiterFault(err error) *fault {
	f := privateFault(err)
	if f == errUnavailable {
		return f
	}
	return &fault{status: f.status, code: f.code, kind: err, problem: err.Error()}
}

// purposeFault describes an error of Config.Purpose.
func purposeFault(err error) *fault {
	f := privateFault(err)
	if f.subject == "" {
		return f
	}
	return errKeyMissing.saying(f.about("the purpose").Error())
}
