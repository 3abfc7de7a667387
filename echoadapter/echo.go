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

// Middleware returns the middleware, for Use or a route. In Pre it would miss
// path parameters and later rewrites. It panics on a bad Config.
func Middleware(cfg nethttp.Config) echo.MiddlewareFunc {
	guard := nethttp.NewGuard(cfg)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			original, route := c.Request(), c.Path()
			if route == "" {
				route = findRoute(c)
			}
			unrouted := func() bool { return !routed(c, route) }
			if !guard.Covers(original, route, unrouted) {
				return next(c)
			}
			r := guard.Prepare(context.WithValue(original.Context(), contextKey{}, c), original)
			defer func() { original.MultipartForm = r.MultipartForm }() // for the server to clean up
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

func routerOf(c echo.Context) *echo.Router {
	return cmp.Or(c.Echo().Routers()[c.Request().Host], c.Echo().Router())
}

// findRoute keeps the middleware from passing everything if it is put in Pre,
// which runs before the router.
func findRoute(c echo.Context) string {
	scratch := c.Echo().NewContext(c.Request(), nil)
	routerOf(c).Find(c.Request().Method, echo.GetPath(c.Request()), scratch)
	return scratch.Path()
}

// routed consults the routes, because a 405 and a group's catch-all have a path too.
func routed(c echo.Context, path string) bool {
	return slices.ContainsFunc(routerOf(c).Routes(), func(route *echo.Route) bool {
		return route.Path == path && route.Method == c.Request().Method
	})
}

// Context gives the funcs of a Config the Echo context of their request, with
// whatever earlier middleware put there. It is nil for any other request.
func Context(r *http.Request) echo.Context {
	c, _ := r.Context().Value(contextKey{}).(echo.Context)
	return c
}
