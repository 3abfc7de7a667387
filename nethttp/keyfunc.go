package nethttp

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/smslimit/smslimit/core"
)

// A KeyFunc finds the phone number in a request, in any spelling, or the purpose.
//
// An empty result is answered with phone_missing. An error that matches one of
// package core's gets that error's response, and any other gets phone_invalid.
// The client never sees the text of the application's own errors.
type KeyFunc func(*http.Request) (string, error)

// Field reads the text under name, in any letter case, from the query and from a
// JSON, form or multipart body. It reads a path parameter of that name too. All
// values found must be the same, so that a handler cannot read another number
// than was counted.
//
// A dotted name such as "user.phone" follows nested JSON objects. In a query or
// form it also stands for "user[phone]" and "phone", as binders read those.
func Field(name string) KeyFunc {
	missing, f := missingFrom("field", name), newField(name)
	return func(r *http.Request) (string, error) {
		s := search{field: f}
		s.request(r)
		return s.result(missing)
	}
}

// FieldWithCountry is [Field] for a number whose country comes in a field of its
// own, as +49, 0049, 49 or DE. If that field is absent, Options.Region applies.
// A number that starts with another country's code is refused.
func FieldWithCountry(numberName, countryName string) KeyFunc {
	findNumber, findCountry := Field(numberName), Field(countryName)
	return func(r *http.Request) (string, error) {
		text, err := findNumber(r)
		if err != nil {
			return "", err
		}
		country, err := findCountry(r)
		switch {
		case errors.Is(err, core.ErrPhoneMissing):
			return text, nil
		case err != nil:
			return "", privateFault(err).about("the country")
		}
		e164, err := readNumberIn(r, text, country)
		if err != nil {
			return "", limiterFault(err)
		}
		return e164, nil
	}
}

// Header reads a request header.
func Header(name string) KeyFunc {
	missing := missingFrom("header", name)
	name = http.CanonicalHeaderKey(name)
	return func(r *http.Request) (string, error) {
		var s search
		for _, value := range r.Header[name] {
			s.add(value)
		}
		return s.result(missing)
	}
}

// Param reads a path parameter: {name} in net/http, :name in Gin and Echo. On
// net/http the middleware must be behind the router, which sets it.
func Param(name string) KeyFunc {
	missing := missingFrom("path parameter", name)
	return func(r *http.Request) (string, error) {
		var s search
		s.add(pathValue(r, name))
		return s.result(missing)
	}
}

func pathValue(r *http.Request, name string) string {
	value := strings.TrimPrefix(r.PathValue(name), "/") // Gin's *name starts with one
	if r.URL.RawPath != "" {
		return unescape(value) // Echo and chi leave it escaped
	}
	return value
}

func missingFrom(place, name string) *fault {
	if name == "" {
		panic("smslimit: a KeyFunc needs the name of a " + place)
	}
	return errNoNumber.saying(fmt.Sprintf("is missing from the %s %q", place, name))
}

// A search gathers the values of a request, and wants exactly one.
type search struct {
	*field
	value string
	err   error
}

func (s *search) add(value string) {
	switch {
	case strings.TrimSpace(value) == "":
	case s.value == "":
		s.value = value
	case s.value != value:
		s.fail(errTwoValues)
	}
}

func (s *search) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *search) result(missing *fault) (string, error) {
	switch {
	case s.err != nil:
		return "", s.err
	case s.value == "":
		return "", missing
	}
	return strings.Clone(s.value), nil // or it would keep the whole URL or body alive
}
