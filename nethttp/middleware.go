package nethttp

import (
	"net/http"
	"reflect"
)

var redirectType = reflect.TypeOf(http.RedirectHandler("/", http.StatusTemporaryRedirect))

// Middleware returns the middleware for net/http and routers such as chi. All
// handlers that it wraps share one limiter. It panics on a bad Config.
func Middleware(cfg Config) func(http.Handler) http.Handler {
	g := NewGuard(cfg)
	return func(next http.Handler) http.Handler {
		mux, _ := next.(*http.ServeMux)
		return http.HandlerFunc(func(w http.ResponseWriter, original *http.Request) {
			if !g.coversURL(original.URL) {
				next.ServeHTTP(w, original)
				return
			}
			unrouted, redirected := false, false
			if mux != nil {
				h, route := mux.Handler(original)
				unrouted, redirected = route == "", reflect.TypeOf(h) == redirectType
			}
			r := g.Prepare(original.Context(), original)
			// The server removes temporary files, and tracers find the route, by the original.
			defer func() { original.MultipartForm, original.Pattern = r.MultipartForm, r.Pattern }()
			if !g.Admit(w, r, func() bool { return unrouted }) {
				return
			}
			if redirected {
				// No handler will run, and the client must not be refused when it follows.
				p := r.Context().(*passage)
				_ = p.limiter.Refund(p, p.decision) // the observer sees a failure
			}
			next.ServeHTTP(w, r)
		})
	}
}
