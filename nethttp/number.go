package nethttp

import (
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/phone"
)

// readNumber returns the request's number in E.164 form. region is the limiter's.
func readNumber(r *http.Request, request core.Request, region string) (string, error) {
	var err error
	if request.Region != "" {
		request.Phone, region, err = phone.WithCountry(request.Phone, request.Region)
		if err != nil {
			return "", err
		}
	}
	parse := phone.Parse
	if mayHaveLostPlus(r, request.Phone) {
		parse = phone.ParseLostPlus
	}
	number, err := parse(request.Phone, region)
	return number.E164(), err
}

// readNumberIn returns, in E.164 form, a number whose country the client named.
func readNumberIn(r *http.Request, text, country string) (string, error) {
	text, region, err := phone.WithCountry(text, country)
	if err != nil {
		return "", err
	}
	if mayHaveLostPlus(r, text) {
		number, err := phone.ParseLostPlus(text, region)
		if err != nil {
			return "", err
		}
		text = number.E164()
	}
	number, err := phone.ParseIn(text, region)
	return number.E164(), err
}

// asSent returns the value of the URL or form from which the application made
// text by removing spaces, since the first of them may have been a plus. If
// there is no such value, it returns text.
func asSent(r *http.Request, text string) string {
	if r.URL.RawQuery == "" && len(r.PostForm) == 0 {
		return text
	}
	bare := strings.ReplaceAll(text, " ", "")
	for _, escaped := range pairs(r.URL.RawQuery) {
		if value, _ := url.QueryUnescape(escaped); isSpaced(value, bare) {
			return value
		}
	}
	for _, values := range r.PostForm {
		for _, value := range values {
			if isSpaced(value, bare) {
				return value
			}
		}
	}
	return text
}

// isSpaced reports whether value is bare with a space in front, and perhaps more inside.
func isSpaced(value, bare string) bool {
	return strings.HasPrefix(value, " ") && strings.ReplaceAll(value, " ", "") == bare
}

// hasSpaceBeforeDigits finds where a plus would have stood, as in "( 1) 312" or "tel: 1312".
func hasSpaceBeforeDigits(text string) bool {
	first := strings.IndexFunc(text, unicode.IsDigit)
	return first > 0 && strings.Contains(text[:first], " ")
}

// mayHaveLostPlus reports whether text has a space that URL decoding
// could have made of a plus. It goes by the request, so that it also holds for a
// number that the application's own KeyFunc or handler has decoded.
func mayHaveLostPlus(r *http.Request, text string) bool {
	if !hasSpaceBeforeDigits(text) {
		return false
	}
	if hasValue(r.URL.RawQuery, text) {
		return true
	}
	if mediaType(r) != formType {
		return false
	}
	if b, ok := r.Body.(*body); ok && looksLikeJSON(trimJSON(b.data)) { // as curl -d sends it
		return hasValue(string(b.data), text)
	}
	return true
}

func hasValue(query, text string) bool {
	for _, escaped := range pairs(query) {
		if value, _ := url.QueryUnescape(escaped); value == text {
			return true
		}
	}
	return false
}
