package nethttp

import (
	"bytes"
	"errors"
	"io"
	"net/http"
)

// A body stands in for a request's body. The first read buffers all of it, so
// that it can be read again.
type body struct {
	source          io.ReadCloser
	declared, limit int64

	loaded bool
	data   []byte
	offset int
	err    *fault
}

func newBody(r *http.Request, limit int64) body {
	return body{source: r.Body, declared: r.ContentLength, limit: limit}
}

// lend gives r its body from the start.
func (b *body) lend(r *http.Request) *http.Request {
	b.offset, r.Body = 0, b
	return r
}

// handOver gives r its body for good, unbuffered if nobody has read it.
func (b *body) handOver(r *http.Request) {
	switch {
	case !b.loaded || b.source == nil || b.source == http.NoBody:
		r.Body = b.source
	case b.err == errBodyTooLarge: // only a skipped request gets this far
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(bytes.NewReader(b.data), b.source), b.source}
	default:
		b.lend(r)
	}
}

func (b *body) load() ([]byte, *fault) {
	if !b.loaded {
		b.loaded, b.err = true, b.fill()
	}
	return b.data, b.err
}

func (b *body) fill() *fault {
	if b.source == nil || b.source == http.NoBody {
		return nil
	}
	for b.declared <= b.limit && int64(len(b.data)) <= b.limit {
		if len(b.data) == cap(b.data) {
			// A declared length is only a claim, so memory follows what has arrived.
			more := int64(max(4*len(b.data), 4096))
			if left := b.declared - int64(len(b.data)); left > 0 {
				more = min(more, left)
			}
			size := min(int64(len(b.data))+more, b.limit) + 1 // one more, to see the end
			b.data = append(make([]byte, 0, size), b.data...)
		}
		n, err := b.source.Read(b.data[len(b.data):cap(b.data)])
		b.data = b.data[:len(b.data)+n]
		if err == nil || int64(len(b.data)) > b.limit {
			continue
		}
		if err == io.EOF {
			return nil
		}
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			break
		}
		return errBodyBroken
	}
	return errBodyTooLarge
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
