package nethttp

import (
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
	return g.patterns == nil ||
		slices.ContainsFunc(g.patterns, func(p pattern) bool { return p.route == route || p.asMatched == route }) ||
		g.coversURL(r.URL) && unrouted()
}

// coversURL tries each way that a router may read u.
func (g *Guard) coversURL(u *url.URL) bool {
	matches := func(path string) bool {
		doubled := strings.Contains(path, "//")
		return slices.ContainsFunc(g.patterns, func(p pattern) bool { return p.matches(path, false) || doubled && p.matches(path, true) })
	}
	return g.patterns == nil || matches(u.Path) || u.RawPath != "" && matches(u.RawPath) ||
		strings.Contains(u.Path, "/.") && matches(path.Clean(u.Path))
}

func isPath(s string) bool {
	literal, _, _ := strings.Cut(s, "{") // chi has regexps in braces
	return strings.HasPrefix(s, "/") && strings.Count(s, "{") == strings.Count(s, "}") &&
		!strings.ContainsAny(literal, "?#") && !strings.Contains(s, ",/") && !strings.ContainsFunc(s, unicode.IsSpace)
}

// A pattern is an entry of Config.Routes. It matches what ServeMux would and
// more: routers differ on case and slashes, and a miss would send unguarded.
type pattern struct {
	route, asMatched string // Gin drops the escape from \:
	segments         []segment
	subtree          bool
}

// A segment is literal text and, if open, anything after it.
type segment struct {
	text string
	open bool
}

func newPattern(route string) pattern {
	p := pattern{route: route, asMatched: strings.ReplaceAll(route, `\:`, ":"), subtree: strings.HasSuffix(route, "/")}
	for text := range strings.FieldsFuncSeq(route, func(r rune) bool { return r == '/' }) {
		wildcard := strings.IndexAny(text, "{*")
		if text[0] == ':' {
			wildcard = 0
		}
		p.subtree = p.subtree || wildcard >= 0 && (text[wildcard] == '*' || strings.HasSuffix(text, "...}"))
		switch {
		case wildcard < 0:
			p.segments = append(p.segments, segment{text: unescape(strings.ReplaceAll(text, `\:`, ":"))})
		case text != "{$}":
			p.segments = append(p.segments, segment{unescape(text[:wildcard]), true})
		}
	}
	return p
}

// matches reads doubled slashes as one if squeeze is set, and otherwise as an
// empty segment, which some routers give to a wildcard.
func (p *pattern) matches(rest string, squeeze bool) bool {
	rest = strings.TrimPrefix(rest, "/")
	for _, s := range p.segments {
		if squeeze {
			rest = strings.TrimLeft(rest, "/")
		}
		if rest == "" {
			return p.subtree && s.text == ""
		}
		var text string
		text, rest, _ = strings.Cut(rest, "/")
		if text = unescape(text); s.open {
			text = text[:min(len(text), len(s.text))]
		}
		if !strings.EqualFold(text, s.text) {
			return false
		}
	}
	return p.subtree || strings.Trim(rest, "/") == ""
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
