package phone

import (
	"fmt"
	"strconv"
	"strings"
)

// ErrAmbiguous is for text that could be either of two numbers.
var ErrAmbiguous = fmt.Errorf("%w: ambiguous", ErrInvalid)

// ParseCountry reads an ISO 3166 code or a calling code.
func ParseCountry(text string) (string, error) {
	if region := strings.ToUpper(strings.TrimSpace(text)); IsRegion(region) {
		return region, nil
	}
	digits, _, _ := clean(text)
	code, err := strconv.Atoi(digits)
	if err != nil || code > 999 || dialPlans().byCode[code] == nil {
		return "", errCountryCode
	}
	return dialPlans().byCode[code].region, nil
}

// ParsePrefix reads the start of an international number.
func ParsePrefix(text string) (string, error) {
	digits, _, err := clean(text)
	if err != nil {
		return "", err
	}
	return "+" + strings.TrimLeft(digits, "+0"), nil
}

// ParseIn is Parse for a number that must have the region's calling code.
func ParseIn(text, region string) (Number, error) {
	n, err := Parse(text, region)
	if home := dialPlans().byRegion[region]; err == nil && home != nil && home.code != n.plan.code {
		return Number{}, ErrAmbiguous
	}
	return n, err
}

// ParseLostPlus is Parse for text whose leading space may have been a plus.
func ParseLostPlus(text, region string) (Number, error) {
	n, err := Parse(strings.TrimSpace(text), region)
	plus, plusErr := Parse("+"+text, region)
	switch {
	case plusErr != nil || !plus.assigned():
		return n, err
	case err == nil && n.assigned() && n != plus:
		return Number{}, ErrAmbiguous
	}
	return plus, nil
}
