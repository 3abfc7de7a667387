// Package echoadapter is the middleware for Echo v4.
package echoadapter

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/smslimit/smslimit/nethttp"
)

type contextKey struct{}

// Middleware returns the middleware, for Use or a route; Pre runs before the
// route is known. It panics on a bad Config.
func Middleware(cfg nethttp.Config) echo.MiddlewareFunc {
	guard := nethttp.NewGuard(cfg)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r, unrouted := c.Request(), func() bool { return !routed(c) }
			if !guard.Covers(r, c.Path(), unrouted) {
				return next(c)
			}
			r = guard.Prepare(context.WithValue(r.Context(), contextKey{}, c), r)
			c.SetRequest(r)
			for _, name := range c.ParamNames() {
				r.SetPathValue(name, c.Param(name))
			}
			if !guard.Admit(c.Response(), r, unrouted) {
				return nil
			}
			return next(c)
		}
	}
}

// routed consults the routes, because Path is also set for a 405 and for a
// group's catch-all.
func routed(c echo.Context) bool {
	r, e := c.Request(), c.Echo()
	return slices.ContainsFunc(cmp.Or(e.Routers()[r.Host], e.Router()).Routes(), func(route *echo.Route) bool {
		return route.Path == c.Path() && route.Method == r.Method
	})
}

// Context gives the funcs of a Config the Echo context of their request, with
// whatever earlier middleware put there. It is nil for any other request.
func Context(r *http.Request) echo.Context {
	c, _ := r.Context().Value(contextKey{}).(echo.Context)
	return c
}
