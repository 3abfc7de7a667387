package recipes

import (
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/adaptor"
	"github.com/labstack/echo/v5"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/nethttp"
)

func onEcho(_ *testing.T, cfg nethttp.Config, sendSMS func(string) error) http.Handler {
	e := echo.New()
	e.POST("/sms/send", func(c *echo.Context) error {
		d, ok := nethttp.FromRequest(c.Request())
		if !ok {
			return echo.ErrInternalServerError
		}
		err := sendSMS(d.Phone)
		if errors.Is(err, errRejected) {
			return errors.Join(err, nethttp.Refund(c.Request()))
		}
		return err
	}, echo.WrapMiddleware(nethttp.Middleware(cfg)))
	return e
}

func onChi(_ *testing.T, cfg nethttp.Config, sendSMS func(string) error) http.Handler {
	router := chi.NewRouter()
	router.With(nethttp.Middleware(cfg)).Post("/sms/send", func(w http.ResponseWriter, r *http.Request) {
		d, ok := nethttp.FromRequest(r)
		if !ok {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		err := sendSMS(d.Phone)
		if errors.Is(err, errRejected) {
			err = errors.Join(err, nethttp.Refund(r))
		}
		answer(w, err)
	})
	return router
}

func onFiber(t *testing.T, cfg nethttp.Config, sendSMS func(string) error) http.Handler {
	app := fiber.New()
	app.Post("/sms/send", adaptor.HTTPMiddleware(nethttp.Middleware(cfg)), func(c fiber.Ctx) error {
		r := new(http.Request).WithContext(c)
		d, ok := nethttp.FromRequest(r)
		if !ok {
			return fiber.ErrInternalServerError
		}
		err := sendSMS(d.Phone)
		if errors.Is(err, errRejected) {
			return errors.Join(err, nethttp.Refund(r))
		}
		return err
	})
	return overLoopback(t, app)
}

// overLoopback passes requests to Fiber's own server, which reuses its buffers
// and contexts from one request to the next.
func overLoopback(t *testing.T, app *fiber.App) http.Handler {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = app.Listener(listener, fiber.ListenConfig{DisableStartupMessage: true}) }()
	transport := new(http.Transport)
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		_ = listener.Close()
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Scheme, r.URL.Host, r.RequestURI = "http", listener.Addr().String(), ""
		resp, err := transport.RoundTrip(r)
		must(t, err)
		defer func() { _ = resp.Body.Close() }()
		maps.Copy(w.Header(), resp.Header)
		w.WriteHeader(resp.StatusCode)
		_, err = io.Copy(w, resp.Body)
		must(t, err)
	})
}

var frameworks = map[string]struct {
	serve      func(*testing.T, nethttp.Config, func(string) error) http.Handler
	sendFailed int
}{
	"Echo":  {onEcho, 500},
	"chi":   {onChi, 502},
	"Fiber": {onFiber, 500},
}

func TestBridgesLimitAndRefund(t *testing.T) {
	for name, framework := range frameworks {
		t.Run(name, func(t *testing.T) {
			box := new(outbox)
			h := framework.serve(t, nethttp.Config{Limiter: newLimiter(t, nil)}, box.send)
			ask := func(phone string) *http.Request { return post("/sms/send", phoneJSON(phone)) }

			if got := expect(t, h, ask("138 0013 8000"), 200, "").Get("X-RateLimit-Remaining"); got != "0" {
				t.Errorf("X-RateLimit-Remaining is %q", got)
			}
			header := expect(t, h, ask(number), 429, "rate_limited")
			if header.Get("Retry-After") == "" || header.Get("Content-Type") != "application/problem+json" {
				t.Errorf("a refusal has the header %v", header)
			}
			expect(t, h, post("/sms/send?phone=13900139000", ""), 200, "")
			expect(t, h, post("/sms/send", "phone=13900139000", "Content-Type", "application/x-www-form-urlencoded"), 429, "rate_limited")
			expect(t, h, ask("123"), 400, "phone_invalid")

			expect(t, h, ask(rejected), framework.sendFailed, "")
			expect(t, h, ask(rejected), framework.sendFailed, "")
			expect(t, h, ask(timesOut), framework.sendFailed, "")
			expect(t, h, ask(timesOut), 429, "rate_limited")
			box.want(t, number, otherNumber)
		})
	}
}

// Fiber's strings point into a buffer that the next request overwrites.
func TestBridgesKeepKeysFromHeaders(t *testing.T) {
	for name, framework := range frameworks {
		t.Run(name, func(t *testing.T) {
			h := framework.serve(t, nethttp.Config{
				Limiter: newLimiter(t, core.Rules{{Max: 1, Per: time.Hour, By: "account"}}),
				Keys: func(r *http.Request) map[string]string {
					return map[string]string{"account": r.Header.Get("Account")}
				},
			}, new(outbox).send)
			for _, status := range []int{200, 429} {
				for account := range strings.FieldsSeq("aaa bbb ccc ddd") {
					expect(t, h, post("/sms/send", phoneJSON(number), "Account", account), status, "")
				}
			}
		})
	}
}
