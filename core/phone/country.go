package phone

import "strings"

// IsRegion reports whether region is an ISO 3166 code, in capitals, that has
// phone numbers.
func IsRegion(region string) bool { return dialPlans().byRegion[region] != nil }

// ParseCountry reads an ISO 3166 code or a calling code, such as "de", "49",
// "+49" or "0049", and returns the ISO code in capitals. A calling code that
// regions share gives its main region. Errors match [ErrInvalid].
func ParseCountry(text string) (region string, err error) {
	if len(text) > maxBytes {
		return "", errCountryCode
	}
	if plan := dialPlans().byRegion[strings.ToUpper(strings.TrimSpace(text))]; plan != nil {
		return plan.region, nil
	}
	digits, _, err := clean(text)
	if err != nil {
		return "", errCountryCode
	}
	code, rest := cutCallingCode(strings.TrimLeft(digits, "+0"))
	if code == nil || !IsRegion(code.main().region) {
		return "", errCountryCode
	}
	if rest == "" {
		return code.main().region, nil
	}
	// Country pickers list Jamaica as +1 876.
	if code.prefix != "+1" || len(rest) != len("876") {
		return "", errCountryCode
	}
	for _, plan := range code.plans[1:] {
		if plan.own.regexp().MatchString(rest) {
			return plan.region, nil
		}
	}
	return code.main().region, nil
}

// WithAreaCode completes a local number from a country such as "+1 876", since
// people do not type again what the picker shows. Any other text is returned as it is.
func WithAreaCode(text, country string) string {
	const localDigits = 7
	prefix, _, _ := clean(country)
	prefix = strings.TrimLeft(prefix, "+0")
	if len(prefix) != len("1876") || prefix[0] != '1' {
		return text
	}
	local, _, err := clean(text)
	if err != nil || len(local) != localDigits || local[0] == '+' {
		return text
	}
	return "+" + prefix + local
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
