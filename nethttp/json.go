package nethttp

import (
	"bytes"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// As lenient as encoding/json, which most handlers use.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

type jsonReader struct {
	jsontext.Decoder
	input bytes.Buffer // which the decoder reads in place
}

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

// release keeps the pool from holding on to a request's body.
func (r *jsonReader) release() {
	r.input = bytes.Buffer{}
	r.Reset(&r.input)
	jsonReaders.Put(r)
}

// json takes in every value at path, in one pass that builds nothing. text must
// not end in white space.
func (s *search) json(text []byte, path []string) {
	r := jsonReaders.Get().(*jsonReader)
	defer r.release()
	r.input = *bytes.NewBuffer(text)
	r.Reset(&r.input, lenient...)
	var err error
	for err == nil && r.InputOffset() < int64(len(text)) { // a handler could decode again
		err = s.jsonObject(&r.Decoder, path)
	}
	if err != nil {
		s.fail(errBadJSON)
	}
}

func (s *search) jsonObject(d *jsontext.Decoder, path []string) error {
	if d.PeekKind() != '{' {
		return d.SkipValue()
	}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var quoted jsontext.Value
		quoted, err = d.ReadValue()
		if err != nil {
			return err
		}
		key := unquote(quoted)
		switch onPath := strings.EqualFold(string(key), path[0]); {
		case onPath && len(path) > 1:
			err = s.jsonObject(d, path[1:])
		case onPath || len(path) > 1 && d.StackDepth() == 1 && strings.EqualFold(string(key), s.name):
			err = s.jsonValue(d)
		default:
			err = d.SkipValue()
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

func (s *search) jsonValue(d *jsontext.Decoder) error {
	kind := d.PeekKind()
	if kind == '{' || kind == '[' {
		s.fail(errNotScalar)
		return d.SkipValue()
	}
	value, err := d.ReadValue()
	switch {
	case err != nil || kind == 'n':
	case kind == '"':
		s.add(string(unquote(value)))
	case kind == '0' && !bytes.ContainsAny(value, "-.eE"):
		s.add(string(value))
	default:
		s.fail(errNotScalar)
	}
	return err
}

func unquote(quoted jsontext.Value) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // replaces bad UTF-8, as encoding/json does
	return text
}
