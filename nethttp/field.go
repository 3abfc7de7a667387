package nethttp

import (
	"bytes"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const formType = "application/x-www-form-urlencoded"

// Frameworks bind these by Content-Type, and a body can be one of them and JSON
// at once, with another number in each.
var foreignTypes = []string{"xml", "yaml", "toml", "msgpack", "protobuf", "bson", "cbor"}

// Clients put other things in Content-Encoding too, such as "UTF-8".
var compressions = []string{"br", "bzip2", "compress", "dcb", "dcz", "deflate", "lz4", "snappy", "xz", "zstd"}

// A field is a name, with the ways in which a request can write it.
type field struct {
	name     string
	path     []string // in JSON
	formKeys []string
	params   []string
}

func newField(name string) *field {
	f := &field{name: name, path: strings.Split(name, "."), formKeys: []string{name}}
	last := f.path[len(f.path)-1]
	if len(f.path) > 1 {
		f.formKeys = append(f.formKeys, last, f.path[0]+"["+strings.Join(f.path[1:], "][")+"]")
	}
	f.params = slices.Compact([]string{last, strings.ToLower(last)})
	return f
}

func (f *field) wants(key string) bool { return hasFold(f.formKeys, key) || hasFold(f.path, key) }

func hasFold(names []string, key string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
}

// request looks everywhere that a handler could.
func (s *search) request(r *http.Request) {
	for _, name := range s.params {
		s.add(pathValue(r, name))
	}
	s.query(r.URL.RawQuery)
	// Earlier middleware that parsed the form has left it only here.
	s.parsed(r.Form)
	s.parsed(r.PostForm)
	if r.MultipartForm != nil {
		s.parsed(r.MultipartForm.Value)
	}

	b, ok := r.Body.(*body)
	if !ok {
		b = newBody(r, defaultMaxBodyBytes)
		defer b.handOver(r)
	}
	data, err := b.load()
	switch {
	case err != nil:
		s.fail(err)
	case len(data) == 0:
		if drained(r) {
			s.fail(errBodyBroken)
		}
	case compressed(r.Header["Content-Encoding"], data):
		s.fail(errBodyEncoding)
	default:
		s.body(r, data)
	}
}

// drained reports whether a body that reads as empty had content, which is now
// out of sight. With no declared length, the only sign of that is a declared type.
func drained(r *http.Request) bool {
	hadContent := r.ContentLength > 0 || r.ContentLength < 0 && mediaType(r) != ""
	return hadContent && len(r.PostForm) == 0 && !hasParts(r.MultipartForm)
}

func compressed(headers []string, data []byte) bool {
	for _, header := range headers {
		for encoding := range strings.SplitSeq(strings.ToLower(header), ",") {
			encoding = strings.TrimPrefix(strings.TrimSpace(encoding), "x-")
			// Middleware that undoes gzip often leaves the header set.
			if encoding == "gzip" && bytes.HasPrefix(data, []byte{0x1f, 0x8b}) || slices.Contains(compressions, encoding) {
				return true
			}
		}
	}
	return false
}

func mediaType(r *http.Request) string {
	values := r.Header["Content-Type"]
	if len(values) == 0 {
		return ""
	}
	name, _, _ := strings.Cut(values[0], ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func trimJSON(data []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))) }

func looksLikeJSON(text []byte) bool { return len(text) > 0 && (text[0] == '{' || text[0] == '[') }

func (s *search) body(r *http.Request, data []byte) {
	kind := mediaType(r)
	if kind != "application/json" && slices.ContainsFunc(foreignTypes, func(t string) bool { return strings.Contains(kind, t) }) {
		s.fail(errBodyType)
		return
	}

	// JSON decoders ignore the Content-Type, so one body may be read both ways.
	text := trimJSON(data)
	isJSON := len(text) == 0 || looksLikeJSON(text) || strings.HasSuffix(kind, "json")
	if isJSON {
		s.json(text, s.path)
	}
	switch {
	case kind == formType:
		s.query(strings.TrimPrefix(string(data), "\ufeff"))
	case strings.HasPrefix(kind, "multipart/"):
		if !hasParts(r.MultipartForm) { // or else data is only what followed the last part
			s.multipart(r.Header.Get("Content-Type"), data)
		}
	case !isJSON:
		s.fail(errBodyType)
	}
}

// pairs yields the keys and values of a query, still escaped. Unlike
// url.ParseQuery, it keeps none of them in memory.
func pairs(query string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for rest := query; rest != ""; {
			var pair string
			pair, rest, _ = strings.Cut(rest, "&")
			if !yield(cutPair(pair)) {
				return
			}
			// http.AllowQuerySemicolons would find more pairs in this one.
			_, inner, _ := strings.Cut(pair, ";")
			for inner != "" {
				pair, inner, _ = strings.Cut(inner, ";")
				if !yield(cutPair(pair)) {
					return
				}
			}
		}
	}
}

func cutPair(pair string) (key, value string) {
	key, value, _ = strings.Cut(pair, "=")
	return key, value
}

func (s *search) query(text string) {
	for escapedKey, escapedValue := range pairs(text) {
		key, err := url.QueryUnescape(escapedKey)
		if err != nil || !s.wants(key) {
			continue
		}
		value, err := url.QueryUnescape(escapedValue)
		if err != nil {
			s.fail(errUnreadable)
		}
		s.pair(key, value)
		if s.err != nil {
			return
		}
	}
}

func (s *search) parsed(form url.Values) {
	for key, values := range form {
		if s.wants(key) {
			for _, value := range values {
				s.pair(key, value)
			}
		}
	}
}

// pair takes in a form value under a key that s wants.
func (s *search) pair(key, value string) {
	if hasFold(s.formKeys, key) {
		s.add(value)
	}
	// Gin fills a nested struct from JSON in a form value.
	for i, name := range s.path[:len(s.path)-1] {
		if text := strings.TrimSpace(value); strings.EqualFold(key, name) && strings.HasPrefix(text, "{") {
			s.json([]byte(text), s.path[i+1:])
		}
	}
}
