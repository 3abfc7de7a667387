package nethttp

import (
	"bytes"
	"io"
	"math"
	"mime"
	"mime/multipart"
)

const (
	maxParts      = 1000 // as net/http allows
	maxPartHeader = 8 << 10
)

func (s *search) multipart(contentType string, data []byte) {
	if len(contentType) > maxPartHeader {
		s.fail(errBadMultipart)
		return
	}
	_, params, _ := mime.ParseMediaType(contentType) // without a boundary, NextPart fails
	input := &io.LimitedReader{R: bytes.NewReader(data)}
	parts := multipart.NewReader(input, params["boundary"])
	for range maxParts + 1 {
		// A parsed header can take 50 times its size, so a long one is cut off
		// unread. The reader looks ahead, hence the slack and the exact check.
		input.N = 2 * maxPartHeader
		part, err := parts.NextPart()
		if err == io.EOF && input.N > 0 { // a wrapped EOF is a body cut short
			return
		}
		if err != nil || input.N == 0 || headerSize(part) > maxPartHeader {
			break
		}
		input.N = math.MaxInt64
		readErr := s.part(part)
		if readErr != nil {
			break
		}
	}
	s.fail(errBadMultipart)
}

// part reads a part to its end.
func (s *search) part(part *multipart.Part) error {
	if !s.wants(part.FormName()) {
		_, err := io.Copy(io.Discard, part)
		return err
	}
	value, err := io.ReadAll(part)
	if err == nil {
		s.pair(part.FormName(), string(value))
	}
	return err
}

func headerSize(part *multipart.Part) (size int) {
	for name, values := range part.Header {
		for _, value := range values {
			size += len(name) + len(value) + len(": \r\n")
		}
	}
	return size
}
