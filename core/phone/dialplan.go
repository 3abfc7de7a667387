package phone

import (
	"strconv"
	"strings"
	"sync"

	"github.com/nyaruka/phonenumbers/v2"
)

// A dialPlan is one region's metadata, in a form that is quick to consult.
type dialPlan struct {
	region        string
	code          int32
	prefix        string // "+" and the calling code
	sharesCode    bool   // other regions have this calling code too
	lengths       lengthSet
	mobileLengths lengthSet // of all regions with this calling code
	trunkRewrite  string    // what some trunk prefixes turn into

	exit, trunk, general func() *matcher
}

type lengthSet uint32

func (s lengthSet) has(n int) bool { return s>>n&1 == 1 }

func lengthsOf(lengths []int32) (s lengthSet) {
	for _, n := range lengths {
		if n > 0 {
			s |= 1 << n
		}
	}
	return s
}

type planIndex struct {
	byRegion map[string]*dialPlan
	byCode   [1000]*dialPlan // main regions
}

var dialPlans = sync.OnceValue(func() *planIndex {
	all, err := phonenumbers.MetadataCollection()
	if err != nil {
		panic(err) // embedded, and already decoded once by phonenumbers' init
	}
	index := &planIndex{byRegion: map[string]*dialPlan{}}
	var mobileLengths [1000]lengthSet
	for _, m := range all.GetMetadata() {
		code, general := m.GetCountryCode(), m.GetGeneralDesc()
		regions := phonenumbers.GetRegionCodesForCountryCode(int(code))
		plan := &dialPlan{
			region:       m.GetId(),
			code:         code,
			prefix:       "+" + strconv.Itoa(int(code)),
			sharesCode:   len(regions) > 1,
			lengths:      lengthsOf(general.GetPossibleLength()) &^ lengthsOf(general.GetPossibleLengthLocalOnly()),
			trunkRewrite: m.GetNationalPrefixTransformRule(),
			exit:         compileOnce(m.GetInternationalPrefix(), ""),
			trunk:        compileOnce(m.GetNationalPrefixForParsing(), ""),
			general:      compileOnce(general.GetNationalNumberPattern(), "$"),
		}
		if plan.region != phonenumbers.REGION_CODE_FOR_NON_GEO_ENTITY {
			index.byRegion[plan.region] = plan
		}
		if plan.region == regions[0] {
			index.byCode[code] = plan
		}
		mobile := m.GetMobile().GetPossibleLength()
		if len(mobile) == 0 {
			mobile = general.GetPossibleLength()
		}
		mobileLengths[code] |= lengthsOf(mobile)
	}
	for code, plan := range index.byCode {
		if plan != nil {
			plan.mobileLengths = mobileLengths[code]
		}
	}
	return index
})

// splitPlain is a short cut past phonenumbers.Parse, which would be most of a
// request's cost. Where it reports ok, Parse would find the same.
func splitPlain(digits string, home *dialPlan) (plan *dialPlan, national string, ok bool) {
	if digits[0] == '+' {
		return splitInternational(digits[1:])
	}
	if home.exit().matches(digits) {
		return splitInternational(digits[len(home.exit().FindString(digits)):])
	}
	if rest, ok := strings.CutPrefix(digits, home.prefix[1:]); ok {
		switch {
		case !home.general().matches(digits):
			// The calling code without its +, if a whole number follows.
			ok = home.lengths.has(len(rest)) && !home.trunk().matches(rest) && home.general().matches(rest)
			return dialPlans().byCode[home.code], rest, ok
		case !home.lengths.has(len(digits)):
			return nil, "", false
		}
	}
	national, ok = home.stripTrunk(digits)
	return dialPlans().byCode[home.code], national, ok
}

func splitInternational(digits string) (plan *dialPlan, national string, ok bool) {
	code := 0
	for i := 0; i < min(3, len(digits)) && digits[0] != '0'; i++ {
		code = code*10 + int(digits[i]-'0')
		if plan = dialPlans().byCode[code]; plan != nil {
			national, ok = plan.stripTrunk(digits[i+1:])
			return plan, national, ok
		}
	}
	return nil, "", false
}

// stripTrunk removes a trunk or carrier prefix, unless it is part of the number.
func (p *dialPlan) stripTrunk(digits string) (national string, ok bool) {
	if !p.trunk().matches(digits) {
		return digits, p.lengths.has(len(digits))
	}
	match := p.trunk().FindStringSubmatchIndex(digits)
	national = digits[match[1]:]
	if p.trunkRewrite != "" && match[len(match)-1] >= 0 {
		national = string(p.trunk().ExpandString(nil, p.trunkRewrite, digits, match)) + national
	}
	if !p.general().matches(national) && p.general().matches(digits) {
		national = digits
	}
	return national, p.lengths.has(len(national))
}

// fitsCodeAndMobile reports whether digits could be the calling code, perhaps a
// trunk prefix, and a mobile number.
func (p *dialPlan) fitsCodeAndMobile(digits string) bool {
	rest, ok := strings.CutPrefix(digits, p.prefix[1:])
	return ok && (p.mobileLengths.has(len(rest)) || rest != "" && p.mobileLengths.has(len(rest)-1))
}

// proto returns a national number of this plan in phonenumbers' own form.
func (p *dialPlan) proto(national string) *phonenumbers.PhoneNumber {
	value, _ := strconv.ParseUint(national, 10, 64) // at most 17 digits
	zeros := int32(len(national) - max(1, len(strings.TrimLeft(national, "0"))))
	return &phonenumbers.PhoneNumber{
		CountryCode:          &p.code,
		NationalNumber:       &value,
		ItalianLeadingZero:   new(zeros > 0),
		NumberOfLeadingZeros: &zeros,
	}
}
