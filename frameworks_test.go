package smslimit_test

import (
	"cmp"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"

	"github.com/smslimit/smslimit"
)

const (
	e164     = "+8613800138000"
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
)

func init() { gin.SetMode(gin.ReleaseMode) }

// A framework builds a whole app behind the middleware, with h on these routes.
type framework struct {
	name     string
	wildcard string
	build    func(cfg smslimit.Config, routes []string, h http.HandlerFunc) http.Handler
}

var frameworks = []framework{
	{"nethttp", "{phone}", func(cfg smslimit.Config, routes []string, h http.HandlerFunc) http.Handler {
		mux := http.NewServeMux()
		for _, route := range routes {
			mux.Handle(route, h)
		}
		return smslimit.Handler(cfg, mux)
	}},
	{"gin", ":phone", func(cfg smslimit.Config, routes []string, h http.HandlerFunc) http.Handler {
		router := gin.New()
		router.Use(smslimit.Gin(cfg))
		for _, route := range routes {
			router.Any(route, gin.WrapF(h))
		}
		return router
	}},
	{"echo", ":phone", func(cfg smslimit.Config, routes []string, h http.HandlerFunc) http.Handler {
		e := echo.New()
		e.Use(smslimit.Echo(cfg))
		for _, route := range routes {
			e.Any(route, echo.WrapHandler(h))
		}
		return e
	}},
}

// An app is one framework under test. Its clock starts at midnight UTC.
type app struct {
	*testing.T
	framework
	handler http.Handler
	reached atomic.Int32
	inside  func(*http.Request) // runs in the handler
}

func onEveryFramework(t *testing.T, name string, test func(*app)) {
	for _, f := range frameworks {
		t.Run(name+"/"+f.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(&app{T: t, framework: f}) })
		})
	}
}

func newLimiter(t *testing.T, o smslimit.Options) *smslimit.Limiter {
	o.Region, o.Location, o.Logger = "CN", time.UTC, cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	l, err := smslimit.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// start serves a handler that echoes the body and names the counted number in a header.
func (a *app) start(o smslimit.Options, cfg smslimit.Config) {
	cfg.Limiter = newLimiter(a.T, o)
	a.handler = a.build(cfg, []string{"/sms/send", "/sms/check", "/to/" + a.wildcard}, func(w http.ResponseWriter, r *http.Request) {
		a.reached.Add(1)
		if a.inside != nil {
			a.inside(r)
		}
		if d, ok := smslimit.FromRequest(r); ok {
			w.Header().Set("Counted", d.Phone)
		}
		_, _ = io.Copy(w, r.Body)
	})
}

// request builds a request; headers are names and values in turn.
func request(method, target, contentType, body string, headers ...string) *http.Request {
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	if contentType != "" {
		r.Header.Set("Content-Type", contentType)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return r
}

func send(number string, headers ...string) *http.Request {
	return request("POST", "/sms/send", jsonType, `{"phone":"`+number+`"}`, headers...)
}

type response struct {
	*httptest.ResponseRecorder
	problem smslimit.Rejection
}

func serve(h http.Handler, r *http.Request) response {
	res := response{ResponseRecorder: httptest.NewRecorder()}
	h.ServeHTTP(res, r)
	if res.Header().Get("Content-Type") == "application/problem+json" {
		_ = json.Unmarshal(res.Body.Bytes(), &res.problem)
	}
	return res
}

// expect serves r and checks its status and code, and what every refusal must keep to.
func (a *app) expect(r *http.Request, status int, code string) response {
	a.Helper()
	before := a.reached.Load()
	res := serve(a.handler, r)
	if res.Code != status || res.problem.Code != code {
		a.Fatalf("%s %s: got %d %.200s, want %d %s", r.Method, r.URL, res.Code, res.Body, status, code)
	}
	if code != "" && (a.reached.Load() != before || res.problem.Status != status ||
		res.Header().Get("Cache-Control") != "no-store" || strings.Contains(res.Body.String(), "0013")) {
		a.Fatalf("the refusal reached the handler, may be cached or holds the number: %v %s", res.Header(), res.Body)
	}
	return res
}

// expectHeaders takes names and values in turn.
func (a *app) expectHeaders(res response, want ...string) {
	a.Helper()
	for i := 0; i < len(want); i += 2 {
		if got := strings.Join(res.Header().Values(want[i]), ", "); got != want[i+1] {
			a.Errorf("%s is %q, want %q", want[i], got, want[i+1])
		}
	}
}
