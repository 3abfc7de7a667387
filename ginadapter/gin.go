// Package ginadapter is the middleware for Gin.
package ginadapter

import (
	"bufio"
	"bytes"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/smslimit/smslimit/internal/adapter"
	"github.com/smslimit/smslimit/nethttp"
)

// Middleware returns the middleware, for Use or a route. It panics on a bad Config.
func Middleware(cfg nethttp.Config) gin.HandlerFunc {
	middleware := adapter.Open(nethttp.Middleware(cfg))
	return func(c *gin.Context) {
		original := c.Request
		coverage := middleware.Covers(original, c.FullPath())
		if coverage == adapter.NotCovered {
			return
		}
		routing := adapter.Routed
		if c.FullPath() == "" {
			routing = adapter.Unrouted
		}

		r, link := adapter.NewLink(original, c)
		defer link.Cut()
		defer func() { original.MultipartForm = r.MultipartForm }() // for the server to clean up
		c.Request = r
		restoreBody(c)
		for _, param := range c.Params {
			adapter.SetParam(r, param.Key, param.Value)
		}

		passed := middleware.Serve(c.Writer, r, coverage, routing, func() int {
			if routing == adapter.Unrouted {
				return nextUnrouted(c)
			}
			c.Next()
			return c.Writer.Status()
		})
		if !passed {
			c.Abort()
		}
	}
}

// nextUnrouted runs the handlers of NoRoute or NoMethod, and returns the status
// that they meant. Gin sets 404 or 405 beforehand, so a handler that sends and
// then only writes a body would look like the router's own answer.
func nextUnrouted(c *gin.Context) int {
	w := &statusWatcher{ResponseWriter: c.Writer}
	c.Writer = w
	defer func() { c.Writer = w.ResponseWriter }()
	c.Next()
	if w.Size() > 0 && !w.statusSet {
		return http.StatusOK
	}
	return w.Status()
}

type statusWatcher struct {
	gin.ResponseWriter
	statusSet bool
}

func (w *statusWatcher) WriteHeader(status int) {
	w.statusSet = true
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap serves http.ResponseController.
func (w *statusWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// restoreBody puts back what ShouldBindBodyWith drained, unless a new body has been set since.
func restoreBody(c *gin.Context) {
	value, _ := c.Get(gin.BodyBytesKey)
	if kept, ok := value.([]byte); ok {
		live := bufio.NewReaderSize(c.Request.Body, 16)
		if _, err := live.Peek(1); err != nil {
			live.Reset(bytes.NewReader(kept))
		}
		c.Request.Body = io.NopCloser(live)
	}
}

// Context gives the funcs of a Config the Gin context of their request, with
// whatever earlier middleware put there. It is nil for a request that is not
// inside [Middleware], or no longer is.
func Context(r *http.Request) *gin.Context { return adapter.Follow[*gin.Context](r) }
