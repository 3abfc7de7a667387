package echoadapter_test

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/smslimit/smslimit/echoadapter"
	"github.com/smslimit/smslimit/nethttp"
)

func ok(c echo.Context) error { return c.NoContent(http.StatusOK) }

func expect(t *testing.T, e *echo.Echo, r *http.Request, want int) {
	t.Helper()
	w := httptest.NewRecorder()
	if e.ServeHTTP(w, r); w.Code != want {
		t.Errorf("%s %s: got %d %s, want %d", r.Method, r.URL, w.Code, w.Body, want)
	}
}

func TestUnroutedRequests(t *testing.T) {
	whole := echo.New()
	whole.Use(echoadapter.Middleware(nethttp.Config{}))
	whole.POST("/send", ok)
	whole.Host("other.test").POST("/hosted", ok)
	expect(t, whole, httptest.NewRequest("GET", "/send", nil), 405)
	expect(t, whole, httptest.NewRequest("POST", "/send", nil), 400)
	expect(t, whole, httptest.NewRequest("POST", "http://other.test/hosted", nil), 400)

	early := echo.New()
	early.Pre(echoadapter.Middleware(nethttp.Config{Routes: []string{"/send/:id"}}))
	early.POST("/send/:id", ok)
	expect(t, early, httptest.NewRequest("POST", "/send/1", nil), 500)

	grouped := echo.New()
	grouped.Group("/api", echoadapter.Middleware(nethttp.Config{})).POST("/send/*", ok)
	expect(t, grouped, httptest.NewRequest("POST", "/api/other", nil), 404)
	expect(t, grouped, httptest.NewRequest("POST", "/api/send/x", nil), 400)

	bare := echo.New()
	bare.Group("/send", echoadapter.Middleware(nethttp.Config{})).POST("", ok)
	expect(t, bare, httptest.NewRequest("GET", "/send?phone=%2B8613800138000", nil), 404)
	expect(t, bare, httptest.NewRequest("POST", "/send?phone=%2B8613800138000", nil), 200)
}

func TestNumberFromTheContext(t *testing.T) {
	e := echo.New()
	session := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			c.Set("phone", "+8613800138000")
			return next(c)
		}
	}
	e.POST("/send", ok, session, echoadapter.Middleware(nethttp.Config{KeyFunc: func(r *http.Request) (string, error) {
		return echoadapter.Context(r).Get("phone").(string), nil
	}}))
	expect(t, e, httptest.NewRequest("POST", "/send", nil), 200)
	expect(t, e, httptest.NewRequest("POST", "/send", nil), 429)
}

// Echo's Decompress swaps the body and leaves Content-Encoding set.
func TestCompressedBody(t *testing.T) {
	decompress := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) (err error) {
			if c.Request().Body, err = gzip.NewReader(c.Request().Body); err != nil {
				return err
			}
			return next(c)
		}
	}
	e, limit := echo.New(), echoadapter.Middleware(nethttp.Config{})
	e.POST("/raw", ok, limit)
	e.POST("/decompressed", ok, decompress, limit)
	for path, want := range map[string]int{"/raw": 415, "/decompressed": 200} {
		var body bytes.Buffer
		z := gzip.NewWriter(&body)
		_, _ = z.Write([]byte(`{"phone":"+8613800138000"}`))
		_ = z.Close()
		r := httptest.NewRequest("POST", path, &body)
		r.Header.Set("Content-Encoding", "gzip")
		expect(t, e, r, want)
	}
}
