// Package echoadapter is the middleware for Echo v4.
package echoadapter

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/smslimit/smslimit/internal/adapter"
	"github.com/smslimit/smslimit/nethttp"
)

var errInPre = errors.New("smslimit: the Echo middleware runs before the router; add it with Use, not Pre")

// Middleware returns the middleware, for Use or a route. It panics on a bad
// Config. In Pre, where it would miss path parameters and later rewrites, it
// answers 500 and logs why.
func Middleware(cfg nethttp.Config) echo.MiddlewareFunc {
	middleware := adapter.Open(nethttp.Middleware(cfg))
	logInPre := sync.OnceFunc(func() { slog.Error(errInPre.Error()) })
	routes := new(routeCache)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) (err error) {
			if beforeRouter(c) {
				logInPre()
				return echo.NewHTTPError(http.StatusInternalServerError).SetInternal(errInPre)
			}
			original := c.Request()
			coverage := middleware.Covers(original, c.Path())
			if coverage == adapter.NotCovered {
				return next(c)
			}

			r, link := adapter.NewLink(original, c)
			defer link.Cut()
			defer func() { original.MultipartForm = r.MultipartForm }() // for the server to clean up
			c.SetRequest(r)
			for _, name := range c.ParamNames() {
				adapter.SetParam(r, name, c.Param(name))
			}

			middleware.Serve(c.Response(), r, coverage, routes.routing(c), func() int {
				err = next(c)
				return status(c, err)
			})
			return err
		}
	}
}

// Context gives the funcs of a Config the Echo context of their request, with
// whatever earlier middleware put there. It is nil for a request that is not
// inside [Middleware], or no longer is.
func Context(r *http.Request) echo.Context { return adapter.Follow[echo.Context](r) }

// status returns the status that the response has, or will get from err.
func status(c echo.Context, err error) int {
	if httpErr, ok := errors.AsType[*echo.HTTPError](err); ok && !c.Response().Committed {
		return httpErr.Code
	}
	return c.Response().Status
}

func routerOf(c echo.Context) *echo.Router {
	return cmp.Or(c.Echo().Routers()[c.Request().Host], c.Echo().Router())
}

// beforeRouter reports whether c has no route although the router has one for it.
func beforeRouter(c echo.Context) bool {
	if c.Path() != "" {
		return false
	}
	scratch := c.Echo().NewContext(c.Request(), nil)
	routerOf(c).Find(c.Request().Method, echo.GetPath(c.Request()), scratch)
	return scratch.Path() != ""
}

// A routeCache remembers the routes that were found, since Echo can only list them all.
type routeCache struct{ found sync.Map }

type routeKey struct {
	router       *echo.Router
	method, path string
}

// routing consults the routes, because a 405 and a group's 404 have a path too.
func (rc *routeCache) routing(c echo.Context) adapter.Routing {
	key := routeKey{routerOf(c), c.Request().Method, c.Path()}
	if _, ok := rc.found.Load(key); ok {
		return adapter.Routed
	}
	for _, route := range key.router.Routes() {
		if route.Method == key.method && route.Path == key.path {
			rc.found.Store(routeKey{key.router, route.Method, route.Path}, nil)
			return adapter.Routed
		}
	}
	return adapter.Unrouted
}
