package phone

import "strings"

// IsRegion reports whether region is an ISO 3166 code, in capitals, that has
// phone numbers.
func IsRegion(region string) bool { return dialPlans().byRegion[region] != nil }

// WithCountry prepares a number whose country was given apart, as an ISO 3166 code
// or a calling code: "de", "49", "+49" or "0049". It returns the text and the region
// to parse. A calling code that regions share gives its main region.
//
// Country pickers list Jamaica as +1 876, and people do not type that area code
// again, so a local number is completed with it. Errors match [ErrInvalid].
func WithCountry(text, country string) (completed, region string, err error) {
	const localDigits = 7
	region, areaCode, err := parseCountry(country)
	if err != nil || areaCode == "" {
		return text, region, err
	}
	local, _, err := clean(text)
	if err == nil && len(local) == localDigits && local[0] != '+' {
		text = "+1" + areaCode + local
	}
	return text, region, nil
}

// parseCountry accepts an area code only after +1.
func parseCountry(text string) (region, areaCode string, err error) {
	if len(text) > maxBytes {
		return "", "", errCountryCode
	}
	if plan := dialPlans().byRegion[strings.ToUpper(strings.TrimSpace(text))]; plan != nil {
		return plan.region, "", nil
	}
	digits, _, err := clean(text)
	if err != nil {
		return "", "", errCountryCode
	}
	code, areaCode := cutCallingCode(strings.TrimLeft(digits, "+0"))
	if code == nil || !IsRegion(code.main().region) {
		return "", "", errCountryCode
	}
	if areaCode == "" {
		return code.main().region, "", nil
	}
	if code.prefix != "+1" || len(areaCode) != len("876") {
		return "", "", errCountryCode
	}
	for _, plan := range code.plans[1:] {
		if plan.own.regexp().MatchString(areaCode) {
			return plan.region, areaCode, nil
		}
	}
	return code.main().region, areaCode, nil
}

// ParsePrefix reads a calling code and the first digits of a number, such as
// "+86 170" or "0086170". The result is a prefix of [Number.Key] for the numbers
// that start so.
func ParsePrefix(text string) (string, error) {
	digits, _, err := clean(text)
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(digits, "+") && !strings.HasPrefix(digits, "00") {
		return "", errNoRegion
	}
	code, national := cutCallingCode(strings.TrimLeft(digits, "+0"))
	if code == nil {
		return "", errCountryCode
	}
	// Leave out what a key leaves out.
	switch {
	case code.prefix == "+54":
		national = strings.TrimPrefix(strings.TrimPrefix(national, "9"), "0")
	case code.prefix == "+52":
		national = strings.TrimPrefix(national, "1")
	case code.main().trunk.regexp().MatchString("0"):
		national = strings.TrimPrefix(national, "0")
	}
	if len(national) > code.main().lengths.longest() {
		return "", errTooLong
	}
	return code.prefix + national, nil
}
