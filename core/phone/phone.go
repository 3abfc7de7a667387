// Package phone gives every spelling of a phone number one form.
package phone

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nyaruka/phonenumbers/v2"
)

// Every error of [Parse] matches one of these, and none holds the number.
var (
	ErrMissing = errors.New("no phone number")
	ErrInvalid = errors.New("invalid phone number")
)

var (
	errNoRegion    = fmt.Errorf("%w: it has no country code, and no Region is set", ErrInvalid)
	errCountryCode = fmt.Errorf("%w: unknown country code", ErrInvalid)
	errLength      = fmt.Errorf("%w: too short or too long for its country", ErrInvalid)
)

const longestAreaCode = 6

// A Number is a phone number of a possible length for its country. The zero
// Number is not usable: get one from [Parse].
type Number struct {
	e164 string
	plan *dialPlan // of the calling code's main region
}

// Parse reads a number as people type it. region is the ISO 3166 code, in
// capitals, for a number without a country code; if it is empty, such a number
// is an error.
//
// The number's range need not be assigned, because metadata lags behind new
// ranges.
func Parse(text, region string) (Number, error) {
	digits, mark, err := clean(text)
	if err != nil {
		return Number{}, err
	}
	if 0 < mark && mark < len(digits) {
		// 13800138000.0 or 0170 1234567/68, joined up, would be a stranger's number.
		if n, err := read(digits[:mark], region); err == nil && len(n.national()) > longestAreaCode && n.assigned() {
			return Number{}, errTail
		}
	}
	n, err := read(digits, region)
	if digits[0] == '+' {
		return n, err
	}
	// URL decoding turns an unescaped + into a space.
	lostPlus := text[0] == ' ' && (err != nil || !n.assigned())
	// Where lengths vary, as in Germany, 49151… passes for a landline as well.
	maybeCode := err == nil && len(n.national()) == len(digits) && n.plan.fitsCodeAndMobile(digits)
	if lostPlus || maybeCode {
		plus, err := read("+"+digits, "")
		if err == nil && (lostPlus && plus.assigned() || maybeCode && plus.mobile() && !n.mobile()) {
			return plus, nil
		}
	}
	return n, err
}

// IsRegion reports whether region is an ISO 3166 code, in capitals, that has
// phone numbers.
func IsRegion(region string) bool { return dialPlans().byRegion[region] != nil }

// Mask hides all of an E.164 number but its first and last two digits.
func Mask(e164 string) string {
	if len(e164) < 9 {
		return strings.Repeat("*", len(e164))
	}
	return e164[:3] + strings.Repeat("*", len(e164)-5) + e164[len(e164)-2:]
}

// E164 returns the form to send to, such as +8613800138000.
func (n Number) E164() string { return n.e164 }

// Key returns the form to count by. It differs from E164 only in Argentina,
// where a mobile is written with or without a 9 and providers differ on which
// they want.
func (n Number) Key() string {
	if len(n.e164) == len("+5491123456789") && strings.HasPrefix(n.e164, "+549") {
		return "+54" + n.e164[4:]
	}
	return n.e164
}

// Region returns the number's ISO 3166 code, or that of its calling code's main
// region where the range is unknown. Numbers of no country have "001".
func (n Number) Region() string {
	if n.plan.sharesCode {
		if region := phonenumbers.GetRegionCodeForNumber(n.plan.proto(n.national())); region != "" {
			return region
		}
	}
	return n.plan.region
}

// CanBeMobile is false for a number known to be another kind of line, or of a
// length that no mobile in its country has.
func (n Number) CanBeMobile() bool {
	if n.plan.prefix == "+54" && len(n.national()) == 10 && n.lineType() == phonenumbers.FIXED_LINE {
		n.e164 = "+549" + n.national()
	}
	return n.mobile() || !n.assigned() && n.plan.mobileLengths.has(len(n.national()))
}

func (n Number) national() string { return n.e164[len(n.plan.prefix):] }

func (n Number) lineType() phonenumbers.PhoneNumberType {
	return phonenumbers.GetNumberType(n.plan.proto(n.national()))
}

func (n Number) assigned() bool { return n.lineType() != phonenumbers.UNKNOWN }

func (n Number) mobile() bool {
	kind := n.lineType()
	return kind == phonenumbers.MOBILE || kind == phonenumbers.FIXED_LINE_OR_MOBILE
}

// read makes a Number of ASCII digits with an optional leading +.
func read(digits, region string) (Number, error) {
	home := dialPlans().byRegion[region]
	if digits[0] != '+' && home == nil {
		return Number{}, errNoRegion
	}
	plan, national, ok := splitPlain(digits, home)
	if !ok {
		var err error
		if plan, national, err = splitAny(digits, region); err != nil {
			return Number{}, err
		}
	}
	national = modernize(plan, national)
	if !plan.lengths.has(len(national)) {
		return Number{}, errLength
	}
	if rest, ok := strings.CutPrefix(digits, plan.prefix); ok && rest == national {
		return Number{digits, plan}, nil
	}
	if plan.trunk().matches(national) {
		// Each further trunk prefix would make another key for the same phone.
		return read(plan.prefix+national, "")
	}
	return Number{plan.prefix + national, plan}, nil
}

// splitAny finds the country and national number by phonenumbers' full rules.
func splitAny(digits, region string) (*dialPlan, string, error) {
	parsed, err := phonenumbers.Parse(digits, region)
	switch {
	case errors.Is(err, phonenumbers.ErrInvalidCountryCode):
		return nil, "", errCountryCode
	case err != nil:
		return nil, "", errLength
	}
	return dialPlans().byCode[parsed.GetCountryCode()], phonenumbers.GetNationalSignificantNumber(parsed), nil
}

// modernize rewrites the old mobile forms that people still type.
func modernize(plan *dialPlan, national string) string {
	switch prefix := plan.prefix; {
	case prefix == "+54" && len(national) > 11 && national[0] == '9':
		// The international 9, and then the national 0 or 15 as well.
		if rest, ok := plan.stripTrunk(national[1:]); ok && (len(rest) == 10 || len(rest) < len(national)-1 && rest[0] == '9') {
			return "9" + rest[len(rest)-10:]
		}
	case prefix == "+52" && len(national) == 11 && national[0] == '1':
		return national[1:]
	case prefix == "+55" && len(national) == 10 && national[2] >= '6':
		return national[:2] + "9" + national[2:]
	}
	return national
}
