package phone

import (
	"errors"
	"strings"

	"github.com/nyaruka/phonenumbers/v2"
)

// dial reads ASCII digits with an optional leading + as a telephone in home
// would. home may be nil. If the digits have a country but are no number there,
// dial returns them along with the error, for the caller to repair.
func dial(digits string, home *dialPlan) (Number, error) {
	if digits[0] != '+' && home == nil {
		return Number{}, errNoRegion
	}
	code, national, ok := splitQuickly(digits, home)
	if !ok {
		var err error
		code, national, err = splitByLibrary(digits, home)
		if err != nil {
			return Number{}, err
		}
	}
	national = modernize(code, national)
	if rest, ok := strings.CutPrefix(digits, code.prefix); ok && rest == national {
		n := Number{digits, code}
		return n, n.check()
	}
	if code.main().lengths.has(len(national)) && code.main().findTrunk(national) != nil {
		// Each further trunk prefix would make another key for the same phone.
		return dial(code.prefix+national, nil)
	}
	n := Number{code.prefix + national, code}
	return n, n.check()
}

// splitByLibrary finds the country and national number by phonenumbers' rules.
func splitByLibrary(digits string, home *dialPlan) (*callingCode, string, error) {
	var region string
	if home != nil {
		region = home.region
	}
	parsed, err := phonenumbers.Parse(digits, region)
	switch {
	case errors.Is(err, phonenumbers.ErrInvalidCountryCode):
		return nil, "", errCountryCode
	case errors.Is(err, phonenumbers.ErrNumTooLong):
		return nil, "", errTooLong
	case err != nil:
		return nil, "", errTooShort
	}
	return dialPlans().byCode[parsed.GetCountryCode()], phonenumbers.GetNationalSignificantNumber(parsed), nil
}

// splitQuickly is a short cut past phonenumbers.Parse, which would be most of a
// request's cost. Where it reports ok, Parse would find the same.
func splitQuickly(digits string, home *dialPlan) (code *callingCode, national string, ok bool) {
	if digits[0] == '+' {
		return splitInternational(digits[1:])
	}
	if home.exit.matches(digits) {
		return splitInternational(digits[len(home.exit.regexp().FindString(digits)):])
	}
	if rest, ok := strings.CutPrefix(digits, home.code.digits()); ok {
		switch {
		case !home.general.matches(digits):
			// The calling code without its +, if a whole number follows.
			ok = home.lengths.has(len(rest)) && !home.trunk.matches(rest) && home.general.matches(rest)
			return home.code, rest, ok
		case !home.lengths.has(len(digits)):
			return nil, "", false
		}
	}
	national, ok = home.stripTrunk(digits)
	return home.code, national, ok
}

func splitInternational(digits string) (code *callingCode, national string, ok bool) {
	code, rest := cutCallingCode(digits)
	if code == nil {
		return nil, "", false
	}
	national, ok = code.main().stripTrunk(rest)
	return code, national, ok
}

// findTrunk returns the indexes of what may be a trunk or carrier prefix, and of its
// groups. It returns nil if digits start with none.
func (p *dialPlan) findTrunk(digits string) []int {
	if p.code.looksMobile(digits) || !p.trunk.outline().fits(digits) {
		return nil
	}
	return p.trunk.regexp().FindStringSubmatchIndex(digits)
}

// stripTrunk removes a trunk or carrier prefix, unless it is part of the number.
func (p *dialPlan) stripTrunk(digits string) (national string, ok bool) {
	match := p.findTrunk(digits)
	if match == nil {
		return digits, p.lengths.has(len(digits))
	}
	national = digits[match[1]:]
	if p.trunkRewrite != "" && match[len(match)-1] >= 0 {
		national = string(p.trunk.regexp().ExpandString(nil, p.trunkRewrite, digits, match)) + national
	}
	if p.general.matches(digits) && !p.general.matches(national) {
		national = digits
	}
	return national, p.lengths.has(len(national))
}

// modernize rewrites the old mobile forms that people still type.
func modernize(code *callingCode, national string) string {
	switch prefix := code.prefix; {
	case prefix == "+54" && len(national) > 11 && national[0] == '9':
		// The international 9, and then the national 0 or 15 as well.
		if rest, ok := code.main().stripTrunk(national[1:]); ok && (len(rest) == 10 || len(rest) < len(national)-1 && rest[0] == '9') {
			return "9" + rest[len(rest)-10:]
		}
	case prefix == "+52" && len(national) == 11 && national[0] == '1':
		return national[1:]
	case prefix == "+55" && len(national) == 10 && national[2] >= '6':
		return national[:2] + "9" + national[2:]
	}
	return national
}
