package nethttp

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
)

// A body stands in for a request's body. The first read buffers all of it, so
// that it can be read again.
type body struct {
	source          io.ReadCloser
	declared, limit int64
	form            *multipart.Form // the request's MultipartForm, as it arrived

	loaded bool
	data   []byte
	offset int
	err    error
}

func newBody(r *http.Request, limit int64) *body {
	return &body{source: r.Body, declared: r.ContentLength, limit: limit, form: r.MultipartForm}
}

// rewind gives r its body from the start, and returns r.
func (b *body) rewind(r *http.Request) *http.Request {
	b.offset, r.Body = 0, b
	if !hasParts(r.MultipartForm) {
		r.MultipartForm = b.form // MultipartReader leaves an empty form, which bars a second reading
	}
	return r
}

// handOver gives r its body for good, unbuffered if nobody has read it.
func (b *body) handOver(r *http.Request) {
	b.rewind(r)
	switch {
	case !b.loaded || b.absent():
		r.Body = b.source
	case errors.Is(b.err, errBodyTooLarge): // a skipped request may be of any size
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(b.data), b.source), b.source}
	}
}

func (b *body) absent() bool { return b.source == nil || b.source == http.NoBody }

func (b *body) load() ([]byte, error) {
	if !b.loaded {
		b.loaded = true
		b.data, b.err = b.readSource()
	}
	return b.data, b.err
}

func (b *body) readSource() ([]byte, error) {
	if b.absent() {
		return nil, nil
	}
	if b.declared > b.limit {
		return nil, errBodyTooLarge
	}
	if earlier, ok := b.source.(*body); ok {
		earlier.offset = 0 // another guard has buffered it, and a handler may have read it since
	}
	data, err := readUpTo(b.source, b.limit+1, b.declared)
	_, overServersLimit := errors.AsType[*http.MaxBytesError](err)
	switch {
	case int64(len(data)) > b.limit || overServersLimit || errors.Is(err, errBodyTooLarge):
		return data, errBodyTooLarge
	case err != nil:
		return data, errBodyBroken
	}
	return data, nil
}

// readUpTo reads at most limit bytes, expecting fewer. Most bodies are tiny, and
// the first buffer of io.ReadAll would be a third of what a request allocates.
func readUpTo(source io.Reader, limit, expected int64) ([]byte, error) {
	if expected < 0 || expected >= bytes.MinRead {
		return io.ReadAll(io.LimitReader(source, limit))
	}
	data := make([]byte, expected+1) // with room to see the end
	for filled := 0; filled < len(data); {
		n, err := source.Read(data[filled:])
		filled += n
		if err == io.EOF {
			return data[:filled], nil
		}
		if err != nil {
			return data[:filled], err
		}
	}
	// Middleware that decompresses a body leaves its declared length as it was.
	return io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(data), source), limit))
}

func (b *body) Read(p []byte) (int, error) {
	data, err := b.load()
	switch {
	case b.offset < len(data):
		n := copy(p, data[b.offset:])
		b.offset += n
		return n, nil
	case err != nil:
		return 0, err
	}
	return 0, io.EOF
}

// Close does nothing, since the handler is yet to read. The server closes the source.
func (b *body) Close() error { return nil }

func hasParts(form *multipart.Form) bool {
	return form != nil && len(form.Value)+len(form.File) > 0
}
