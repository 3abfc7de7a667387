// Package ginadapter is the middleware for Gin.
package ginadapter

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/smslimit/smslimit/nethttp"
)

type contextKey struct{}

// Middleware returns the middleware. It panics on a bad Config.
func Middleware(cfg nethttp.Config) gin.HandlerFunc {
	guard := nethttp.NewGuard(cfg)
	return func(c *gin.Context) {
		unrouted := func() bool { return c.FullPath() == "" }
		if !guard.Covers(c.Request, c.FullPath(), unrouted) {
			return
		}
		original := c.Request
		restoreBody(c)
		r := guard.Prepare(context.WithValue(original.Context(), contextKey{}, c), original)
		defer func() { original.MultipartForm = r.MultipartForm }() // for the server to clean up
		c.Request = r
		for _, param := range c.Params {
			r.SetPathValue(param.Key, param.Value)
		}
		if guard.Admit(c.Writer, r, unrouted) {
			c.Next()
		} else {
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
// whatever earlier middleware put there. It is nil for any other request.
func Context(r *http.Request) *gin.Context {
	c, _ := r.Context().Value(contextKey{}).(*gin.Context)
	return c
}
