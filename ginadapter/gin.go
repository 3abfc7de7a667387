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
			c.Next()
			return c.Writer.Status()
		})
		if !passed {
			c.Abort()
		}
	}
}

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
