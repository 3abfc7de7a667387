package nethttp

import (
	"fmt"
	"net/http"
	"strings"
)

// A KeyFunc finds the phone number in a request, in any spelling. An empty
// result or core.ErrPhoneMissing is answered with phone_missing, and an error of
// the application's own with phone_invalid. In a Config, nil is Field("phone").
type KeyFunc func(*http.Request) (string, error)

// Field reads the number from the query and from a JSON, form or multipart body,
// under name in any letter case. All values found must be the same, so that a
// handler cannot read another number than was counted.
//
// A dotted name such as "user.phone" follows nested JSON objects. In a query or
// form it also stands for "user[phone]" and "phone", as binders read those.
func Field(name string) KeyFunc {
	f := field{name: name, path: strings.Split(name, "."), formKeys: []string{name}}
	if last := len(f.path) - 1; last > 0 {
		f.formKeys = append(f.formKeys, f.path[last], f.path[0]+"["+strings.Join(f.path[1:], "][")+"]")
	}
	missing := missingFrom("field", name)
	return func(r *http.Request) (string, error) {
		s := search{field: &f}
		s.request(r)
		return s.result(missing)
	}
}

// Header reads the number from a request header.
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

// Param reads the number from a path parameter: {name} in net/http, :name in Gin
// and Echo. On net/http the middleware must be behind the router, which sets it.
func Param(name string) KeyFunc {
	missing := missingFrom("path parameter", name)
	return func(r *http.Request) (string, error) {
		var s search
		value := strings.TrimPrefix(r.PathValue(name), "/") // Gin's *name starts with one
		if r.URL.RawPath != "" {
			value = unescape(value) // Echo and chi leave it escaped
		}
		s.add(value)
		return s.result(missing)
	}
}

func missingFrom(place, name string) *fault {
	if name == "" {
		panic("smslimit: a KeyFunc needs the name of a " + place)
	}
	return &fault{http.StatusBadRequest, codePhoneMissing, fmt.Sprintf("no phone number in the %s %q", place, name)}
}

// A search gathers the values of a request, and wants exactly one.
type search struct {
	*field
	value string
	fault *fault
}

func (s *search) add(value string) {
	switch {
	case strings.TrimSpace(value) == "":
	case s.value == "":
		s.value = value
	case s.value != value:
		s.fail(errAmbiguous)
	}
}

func (s *search) fail(f *fault) {
	if s.fault == nil {
		s.fault = f
	}
}

func (s *search) result(missing *fault) (string, error) {
	if s.value == "" {
		s.fail(missing)
	}
	if s.fault != nil {
		return "", s.fault
	}
	return s.value, nil
}
