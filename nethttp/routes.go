package nethttp

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/smslimit/smslimit/internal/adapter"
)

// routes is Config.Routes, ready for matching. Nil covers everything.
type routes []route

func newRoutes(entries []string) (rs routes) {
	for _, entry := range entries {
		rs = append(rs, newRoute(entry))
	}
	return rs
}

func isPath(s string) bool {
	literal, _, _ := strings.Cut(s, "{") // chi has regexps in braces
	return strings.HasPrefix(s, "/") && strings.Count(s, "{") == strings.Count(s, "}") &&
		!strings.ContainsAny(literal, "?#") && !strings.Contains(s, ",/") && !strings.ContainsFunc(s, unicode.IsSpace)
}

// Covers implements [adapter.Middleware]. It tries each way that a router may
// read the path, because a miss would send unguarded.
func (rs routes) Covers(r *http.Request, pattern string) adapter.Coverage {
	if rs == nil {
		return adapter.Covered
	}
	best := adapter.NotCovered
	for _, p := range slices.Compact([]string{r.URL.Path, path.Clean(r.URL.Path), pattern, r.URL.RawPath}) {
		best = max(best, rs.coverage(p))
	}
	// An entry may include a prefix that http.StripPrefix has removed.
	if sent, _, _ := strings.Cut(r.RequestURI, "?"); sent != r.URL.Path {
		best = max(best, min(rs.coverage(sent), adapter.CoveredIfNumber))
	}
	return best
}

func (rs routes) coverage(p string) adapter.Coverage {
	switch {
	case p == "":
		return adapter.NotCovered
	case slices.ContainsFunc(rs, func(r route) bool { return r.matches(p) }):
		return adapter.Covered
	case slices.ContainsFunc(rs, func(r route) bool { return r.nearlyMatches(p) }):
		return adapter.CoveredIfNumber
	}
	return adapter.NotCovered
}

// A route is an entry of Config.Routes, in any framework's syntax. It matches
// what ServeMux would, ignoring case and a trailing slash.
type route struct {
	segments []segment
	subtree  bool
}

// A segment is literal text and, if open, anything after it.
type segment struct {
	text string
	open bool
}

func newRoute(entry string) route {
	r := route{subtree: strings.HasSuffix(entry, "/")}
	for text := range strings.FieldsFuncSeq(entry, func(c rune) bool { return c == '/' }) {
		if text == "{$}" {
			continue
		}
		literal := text[:wildcardIndex(text)]
		wildcard := text[len(literal):]
		r.segments = append(r.segments, segment{unescape(strings.ReplaceAll(literal, `\:`, ":")), wildcard != ""})
		r.subtree = r.subtree || strings.HasPrefix(wildcard, "*") || strings.HasSuffix(wildcard, "...}")
	}
	return r
}

// wildcardIndex returns where a segment's wildcard starts, or its length.
func wildcardIndex(text string) int {
	if strings.HasPrefix(text, ":") { // further in, it may be text, as in /sms:send
		return 0
	}
	if i := strings.IndexAny(text, "{*"); i >= 0 {
		return i
	}
	return len(text)
}

func (r route) matches(p string) bool {
	rest := strings.TrimPrefix(p, "/")
	for _, s := range r.segments {
		if rest == "" {
			return r.subtree && s.text == ""
		}
		var text string
		text, rest, _ = strings.Cut(rest, "/")
		text = unescape(text)
		if s.open {
			text = text[:min(len(text), len(s.text))]
		}
		if !strings.EqualFold(text, s.text) {
			return false
		}
	}
	return r.subtree || strings.TrimLeft(rest, "/") == ""
}

// nearlyMatches allows p a prefix, such as a group's, and an extension, which
// chi's URLFormat drops.
func (r route) nearlyMatches(p string) bool {
	if !slices.ContainsFunc(r.segments, func(s segment) bool { return s.text != "" }) {
		return false // the end of any path would match
	}
	bare := strings.TrimSuffix(p, path.Ext(p))
	return r.matchesEnd(p) || bare != p && r.matchesEnd(bare)
}

func (r route) matchesEnd(p string) bool {
	for p != "" {
		p = strings.TrimLeft(p, "/")
		if r.matches(p) {
			return true
		}
		_, p, _ = strings.Cut(p, "/")
	}
	return false
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
