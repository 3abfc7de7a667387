package phone

import (
	"fmt"
	"strings"
	"unicode"
)

const maxBytes = 256

var (
	errTooLong   = fmt.Errorf("%w: longer than %d bytes", ErrInvalid, maxBytes)
	errCharacter = fmt.Errorf("%w: letters, extensions and lists are not accepted", ErrInvalid)
	errDecimal   = fmt.Errorf("%w: it is written as a decimal", ErrInvalid)
)

// clean reduces text to ASCII digits with an optional leading +. It does not
// leave this to phonenumbers, which skips letters and reads "A;B" as A.
func clean(text string) (string, error) {
	if len(text) > maxBytes {
		return "", errTooLong
	}
	if plain(text) {
		return text, nil
	}
	digits := make([]byte, 0, 32)
	for _, r := range text {
		switch {
		case '0' <= r && r <= '9':
			digits = append(digits, byte(r))
		case (r == '+' || r == '＋') && len(digits) == 0:
			digits = append(digits, '+')
		case r == ' ' || r == '-' || isSeparator(r):
		case unicode.IsDigit(r):
			digits = append(digits, asciiDigit(r))
		default:
			return "", errCharacter
		}
	}
	text = strings.TrimSpace(text)
	switch _, fraction, dotted := strings.Cut(text, "."); {
	case len(digits) == 0:
		return "", ErrMissing
	case strings.ContainsAny(text, "\r\n"):
		return "", errCharacter
	case dotted && len(fraction) <= 2 && plain(fraction):
		// A spreadsheet's 13800138000.0 would become a stranger's number.
		return "", errDecimal
	}
	return string(digits), nil
}

func plain(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 && (i > 0 || text[0] != '+') {
			return false
		}
	}
	return text != ""
}

func isSeparator(r rune) bool {
	return strings.ContainsRune("()./．。／−ーｰ·・", r) ||
		unicode.In(r, unicode.White_Space, unicode.Pd, unicode.Ps, unicode.Pe, unicode.Cf, unicode.Variation_Selector)
}

// asciiDigit relies on Unicode laying out every script's digits from 0 to 9.
func asciiDigit(r rune) byte {
	first := r
	for unicode.IsDigit(first - 1) {
		first--
	}
	return '0' + byte((r-first)%10)
}
