// Package ginadapter is the middleware for Gin.
package ginadapter

import (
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
		// After ShouldBindBodyWith, the body survives only here.
		kept, _ := c.Get(gin.BodyBytesKey)
		if body, ok := kept.([]byte); ok {
			c.Request.Body = io.NopCloser(bytes.NewReader(body))
		}
		c.Request = guard.Prepare(context.WithValue(c.Request.Context(), contextKey{}, c), c.Request)
		for _, param := range c.Params {
			c.Request.SetPathValue(param.Key, param.Value)
		}
		if !guard.Admit(c.Writer, c.Request, unrouted) {
			c.Abort()
		}
	}
}

// Context gives the funcs of a Config the Gin context of their request, with
// whatever earlier middleware put there. It is nil for any other request.
func Context(r *http.Request) *gin.Context {
	c, _ := r.Context().Value(contextKey{}).(*gin.Context)
	return c
}
