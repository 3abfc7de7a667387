// Package recipes runs the code of docs/recipes.md. It is a module of its own, so
// that users inherit none of its dependencies. Package doctest checks that the
// page's code is the code here.
package recipes

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/smslimit/smslimit"
)

const (
	number      = "+8613800138000"
	otherNumber = "+8613900139000"
	rejected    = "+8613800138099"
	timesOut    = "+8613800138098"
)

var (
	errRejected = errors.New("the provider rejected the message")
	errTimeout  = errors.New("the provider did not answer")
)

// An outbox stands in for an SMS provider.
type outbox struct {
	mu   sync.Mutex
	sent []string
}

func (o *outbox) send(to string) error {
	switch to {
	case rejected:
		return errRejected
	case timesOut:
		return errTimeout
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sent = append(o.sent, to)
	return nil
}

// ServeHTTP is the handler of the recipes that show none.
func (o *outbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d, ok := smslimit.FromRequest(r)
	if !ok {
		w.WriteHeader(500)
		return
	}
	answer(w, o.send(d.Phone))
}

func (o *outbox) want(t *testing.T, recipients ...string) {
	t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Equal(o.sent, recipients) {
		t.Errorf("sent to %q, want %q", o.sent, recipients)
	}
}

func answer(w http.ResponseWriter, err error) {
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLimiter(t *testing.T, rules smslimit.Rules) *smslimit.Limiter {
	t.Helper()
	limiter, err := smslimit.New(smslimit.Options{Region: "CN", Rules: rules})
	must(t, err)
	return limiter
}

func phoneJSON(phone string) string { return `{"phone":"` + phone + `"}` }

// post returns a request with a JSON body. headers are names and values in turn.
func post(path, body string, headers ...string) *http.Request {
	r := httptest.NewRequest("POST", path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	for header := range slices.Chunk(headers, 2) {
		r.Header.Set(header[0], header[1])
	}
	return r
}

// expect serves r, and checks the status and that the body contains text.
func expect(t *testing.T, h http.Handler, r *http.Request, status int, text string) http.Header {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		t.Fatalf("got %d %s, want %d with %q", w.Code, w.Body, status, text)
	}
	return w.Header()
}
