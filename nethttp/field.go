package nethttp

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxParts = 1000 // as net/http allows

// Frameworks bind these by Content-Type, and a body can be one of them and JSON
// at once, with another number in each.
var foreignTypes = []string{"xml", "yaml", "toml", "msgpack", "protobuf", "bson", "cbor"}

type field struct {
	name     string
	path     []string
	formKeys []string
}

// request looks everywhere that a handler could.
func (s *search) request(r *http.Request) {
	s.query(r.URL.RawQuery)
	// Earlier middleware that parsed the form has left it only here.
	s.parsed(r.Form)
	s.parsed(r.PostForm)
	if r.MultipartForm != nil {
		s.parsed(r.MultipartForm.Value)
	}

	b, ok := r.Body.(*body)
	if !ok {
		b = new(newBody(r, defaultMaxBodyBytes))
		defer b.handOver(r)
	}
	switch data, err := b.load(); {
	case err != nil:
		s.fail(err)
	case len(data) == 0:
		// With no declared length, a drained body looks just like an honest empty one.
		if r.ContentLength > 0 && len(r.PostForm) == 0 && r.MultipartForm == nil {
			s.fail(errBodyBroken)
		}
	case compressed(r.Header["Content-Encoding"], data):
		s.fail(errBodyEncoding)
	default:
		s.body(r, data)
	}
}

func compressed(encodings []string, data []byte) bool {
	return slices.ContainsFunc(encodings, func(encoding string) bool {
		if strings.EqualFold(encoding, "gzip") {
			return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) // decompressors often leave the header set
		}
		return encoding != "" && !strings.EqualFold(encoding, "identity")
	})
}

func (s *search) body(r *http.Request, data []byte) {
	var contentType string
	if values := r.Header["Content-Type"]; len(values) > 0 {
		contentType = values[0]
	}
	mediaType, _, _ := strings.Cut(contentType, ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	if mediaType != "application/json" && slices.ContainsFunc(foreignTypes, func(t string) bool { return strings.Contains(mediaType, t) }) {
		s.fail(errBodyType)
		return
	}

	// JSON decoders ignore the Content-Type, so one body may be read both ways.
	text := bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	isJSON := len(text) == 0 || text[0] == '{' || text[0] == '[' || strings.HasSuffix(mediaType, "json")
	if isJSON {
		s.json(text, s.path)
	}
	switch {
	case mediaType == "application/x-www-form-urlencoded":
		s.query(strings.TrimPrefix(string(data), "\ufeff"))
	case strings.HasPrefix(mediaType, "multipart/"):
		if r.MultipartForm == nil { // or else data is only what followed the last part
			s.multipart(contentType, data)
		}
	case !isJSON:
		s.fail(errBodyType)
	}
}

// query is not url.ParseQuery, which would keep every other pair in memory.
func (s *search) query(text string) {
	for text != "" && s.fault == nil {
		var pair string
		pair, text, _ = strings.Cut(text, "&")
		s.escapedPair(pair)
		// http.AllowQuerySemicolons would find more pairs in this one.
		for _, rest, more := strings.Cut(pair, ";"); more; {
			pair, rest, more = strings.Cut(rest, ";")
			s.escapedPair(pair)
		}
	}
}

func (s *search) escapedPair(pair string) {
	key, value, _ := strings.Cut(pair, "=")
	if key, err := url.QueryUnescape(key); err == nil && s.wants(key) {
		if value, err = url.QueryUnescape(value); err != nil {
			s.fail(errUnreadable)
		}
		s.pair(key, value)
	}
}

func (s *search) parsed(form url.Values) {
	if len(form) == 0 {
		return // starting a range costs more than this check
	}
	for key, values := range form {
		if s.wants(key) {
			for _, value := range values {
				s.pair(key, value)
			}
		}
	}
}

func (s *search) multipart(contentType string, data []byte) {
	_, params, _ := mime.ParseMediaType(contentType) // without a boundary, NextPart fails
	parts := multipart.NewReader(bytes.NewReader(data), params["boundary"])
	for range maxParts + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body cut short
			return
		}
		if err == nil && s.wants(part.FormName()) {
			var value []byte
			if value, err = io.ReadAll(part); err == nil {
				s.pair(part.FormName(), string(value))
			}
		}
		if err != nil {
			break
		}
	}
	s.fail(errBadMultipart)
}

func (f *field) wants(key string) bool { return hasFold(f.formKeys, key) || hasFold(f.path, key) }

func hasFold(names []string, key string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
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
