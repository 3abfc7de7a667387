package nethttp

import (
	"bufio"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/smslimit/smslimit/internal/adapter"
)

// A request that a router answers by itself sends nothing, so it must leave no
// count. This file tells such requests apart: beforehand if the router can be
// asked, and otherwise by the response. In doubt, the count stays.

// predictRouting says where next will take r. reachesHandler is false if next is
// a ServeMux that will answer with its own 404, 405 or redirect.
func predictRouting(r *http.Request, next http.Handler) (routing adapter.Routing, reachesHandler bool) {
	pattern := r.Pattern // of a router in front, if there is one
	if mux, ok := next.(*http.ServeMux); ok {
		_, pattern = mux.Handler(r)
		if pattern == "" || muxRedirects(r, pattern) {
			return adapter.Unknown, false
		}
	}
	if isEndpoint(pattern) {
		return adapter.Routed, true
	}
	return adapter.Unknown, true
}

// muxRedirects reports whether a ServeMux that matched pattern will first clean
// the path or add a slash to it.
func muxRedirects(r *http.Request, pattern string) bool {
	if r.Method == http.MethodConnect { // whose path it does not clean
		return false
	}
	escaped := r.URL.EscapedPath() // which is what it routes by
	lacksSlash := strings.Count(escaped, "/") < strings.Count(pattern, "/")
	return lacksSlash || !isClean(escaped)
}

// isClean reports whether p has no doubled slash and no dot segment.
func isClean(p string) bool {
	return p == "/" || !strings.Contains(p, "//") && path.Clean(p) == strings.TrimSuffix(p, "/")
}

// isEndpoint reports whether pattern is one route. A subtree may hold another router.
func isEndpoint(pattern string) bool {
	return pattern != "" && !strings.HasSuffix(pattern, "/") && !strings.HasSuffix(pattern, "*") && !strings.HasSuffix(pattern, "...}")
}

// endpointPath returns pattern without its method and host, or "" for a subtree.
func endpointPath(pattern string) string {
	if !isEndpoint(pattern) {
		return ""
	}
	return pattern[max(strings.IndexByte(pattern, '/'), 0):]
}

// serveAndWatch serves r and returns the status, or zero for a 404 that is
// known to be a handler's.
func serveAndWatch(w http.ResponseWriter, r *http.Request, next http.Handler) int {
	recorder := &statusRecorder{ResponseWriter: w}
	buffered, _ := r.Body.(*body)
	next.ServeHTTP(recorder, r)
	// A router leaves its match in the request, and reads no body.
	if recorder.status == http.StatusNotFound && (isEndpoint(r.Pattern) || buffered != nil && buffered.offset > 0) {
		return 0
	}
	return recorder.status
}

// isRoutersAnswer reports whether a response is one that routers give by
// themselves. Their redirects only respell the path; a handler that has sent
// redirects to another page, or with 302 or 303.
func isRoutersAnswer(routing adapter.Routing, status int, h http.Header, requested string) bool {
	if routing == adapter.Routed {
		return status == http.StatusMethodNotAllowed // from a router that is mounted on the route
	}
	switch status {
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return true
	case http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		to, err := url.Parse(h.Get("Location"))
		return err == nil && to.Path != requested && strings.EqualFold(path.Clean(to.Path), path.Clean(requested))
	}
	return false
}

// A statusRecorder notes the status of a response. It stays zero for an implied 200.
type statusRecorder struct {
	http.ResponseWriter
	status  int
	started bool
}

func (s *statusRecorder) WriteHeader(status int) {
	if !s.started && status >= http.StatusOK {
		s.status, s.started = status, true
	}
	s.ResponseWriter.WriteHeader(status)
}

func (s *statusRecorder) Write(p []byte) (int, error) {
	s.started = true
	return s.ResponseWriter.Write(p)
}

// Unwrap serves http.ResponseController, and Flush and Hijack serve handlers
// that assert for them.
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *statusRecorder) Flush() {
	s.started = true
	_ = http.NewResponseController(s.ResponseWriter).Flush() // http.Flusher has no way to fail
}

func (s *statusRecorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return http.NewResponseController(s.ResponseWriter).Hijack()
}
