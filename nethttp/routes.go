package nethttp

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
)

// Covers reports whether Config.Routes takes in a request for which the
// framework matched route. An unrouted request goes by its URL, since a
// catch-all handler may send.
func (g *Guard) Covers(r *http.Request, route string, unrouted func() bool) bool {
	return g.patterns == nil || slices.Contains(g.cfg.Routes, route) || g.match(r.URL) != nil && unrouted()
}

func isPath(s string) bool {
	return strings.HasPrefix(s, "/") && !strings.Contains(s, ",/") && strings.Count(s, "{") == strings.Count(s, "}") &&
		!strings.ContainsFunc(s, func(r rune) bool { return r == '?' || r == '#' || unicode.IsSpace(r) })
}

// A pattern is an entry of Config.Routes. It matches what ServeMux would and
// more: routers differ on case and slashes, and a miss would send unguarded.
type pattern struct {
	segments []segment
	subtree  bool
}

type segment struct {
	text     string // a literal, or a wildcard's name
	wildcard bool
}

func newPattern(route string) (p pattern) {
	p.subtree = strings.HasSuffix(route, "/")
	for text := range strings.FieldsFuncSeq(route, func(r rune) bool { return r == '/' }) {
		switch {
		case text == "{$}":
		case text[0] == '*' || strings.HasSuffix(text, "...}"):
			p.subtree = true
		case text[0] == ':' || strings.Contains(text, "{"):
			name, _, _ := strings.Cut(strings.Trim(text, ":{}"), ":")
			p.segments = append(p.segments, segment{name, true})
		default:
			p.segments = append(p.segments, segment{text: unescape(text)})
		}
	}
	return p
}

// match returns the first pattern that any router's reading of u would match.
func (g *Guard) match(u *url.URL) *pattern {
	for i := range g.patterns {
		p := &g.patterns[i]
		if p.matches(u.Path) || u.RawPath != "" && p.matches(u.RawPath) || strings.Contains(u.Path, "/.") && p.matches(path.Clean(u.Path)) {
			return p
		}
	}
	return nil
}

func (p *pattern) matches(rest string) bool {
	for _, s := range p.segments {
		var text string
		if text, rest = nextSegment(rest); text == "" || !s.wildcard && !strings.EqualFold(unescape(text), s.text) {
			return false
		}
	}
	return p.subtree || strings.Trim(rest, "/") == ""
}

// setPathValues lets Param work in front of a router, which has not set them yet.
func (p *pattern) setPathValues(r *http.Request) {
	rest := cmp.Or(r.URL.RawPath, r.URL.Path)
	for _, s := range p.segments {
		var text string
		if text, rest = nextSegment(rest); s.wildcard && r.PathValue(s.text) == "" {
			r.SetPathValue(s.text, unescape(text))
		}
	}
}

func nextSegment(path string) (text, rest string) {
	text, rest, _ = strings.Cut(strings.TrimLeft(path, "/"), "/")
	return text, rest
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
