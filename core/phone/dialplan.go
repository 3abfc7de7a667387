package phone

import (
	"strconv"
	"sync"

	"github.com/nyaruka/phonenumbers/v2"
)

// A dialPlan is one region's metadata, in a form that is quick to consult.
type dialPlan struct {
	region  string
	code    *callingCode
	lengths lengthSet

	exit         pattern // dialled before a country code, such as 00
	trunk        pattern // dialled before a national number, such as 0
	trunkRewrite string  // what some trunk prefixes turn into

	general pattern // a loose description of all the region's numbers
	own     pattern // tells them from those of other regions with the calling code
	mobile  pattern
	fixed   pattern // empty where mobiles and fixed lines share their ranges
	service pattern // toll-free, premium rate, VoIP and the like
}

// A callingCode holds what the regions that share it have in common.
type callingCode struct {
	prefix        string      // such as "+44"
	plans         []*dialPlan // the main region is first
	mobile        pattern
	mobileLengths lengthSet
}

func (c *callingCode) digits() string  { return c.prefix[1:] }
func (c *callingCode) main() *dialPlan { return c.plans[0] }

type planIndex struct {
	byRegion map[string]*dialPlan
	byCode   [1000]*callingCode
}

var dialPlans = sync.OnceValue(func() *planIndex {
	all, err := phonenumbers.MetadataCollection()
	if err != nil {
		panic(err) // embedded, and already decoded once by phonenumbers' init
	}
	metadata := map[int]map[string]*phonenumbers.PhoneMetadata{}
	for _, m := range all.GetMetadata() {
		code := int(m.GetCountryCode())
		if metadata[code] == nil {
			metadata[code] = map[string]*phonenumbers.PhoneMetadata{}
		}
		metadata[code][m.GetId()] = m
	}
	index := &planIndex{byRegion: map[string]*dialPlan{}}
	for code, regions := range metadata {
		index.byCode[code] = newCallingCode(code, regions)
		for _, plan := range index.byCode[code].plans {
			index.byRegion[plan.region] = plan
		}
	}
	delete(index.byRegion, phonenumbers.REGION_CODE_FOR_NON_GEO_ENTITY)
	return index
})

func newCallingCode(code int, regions map[string]*phonenumbers.PhoneMetadata) *callingCode {
	c := &callingCode{prefix: "+" + strconv.Itoa(code)}
	var mobiles []string
	for _, region := range phonenumbers.GetRegionCodesForCountryCode(code) {
		m := regions[region]
		c.plans = append(c.plans, newDialPlan(c, m))
		mobiles = append(mobiles, m.GetMobile().GetNationalNumberPattern())
		lengths := m.GetMobile().GetPossibleLength()
		if len(lengths) == 0 {
			lengths = m.GetGeneralDesc().GetPossibleLength()
		}
		c.mobileLengths |= lengthsOf(lengths)
	}
	c.mobile = wholePattern(mobiles...)
	return c
}

func newDialPlan(code *callingCode, m *phonenumbers.PhoneMetadata) *dialPlan {
	var services []string
	for _, kind := range []*phonenumbers.PhoneNumberDesc{
		m.GetPremiumRate(), m.GetTollFree(), m.GetSharedCost(), m.GetVoip(),
		m.GetPersonalNumber(), m.GetPager(), m.GetUan(), m.GetVoicemail(),
	} {
		services = append(services, kind.GetNationalNumberPattern())
	}
	mobile, fixed := m.GetMobile().GetNationalNumberPattern(), m.GetFixedLine().GetNationalNumberPattern()
	if fixed == mobile {
		fixed = ""
	}
	own := wholePattern(append([]string{mobile, fixed}, services...)...)
	if m.GetLeadingDigits() != "" {
		own = prefixPattern(m.GetLeadingDigits())
	}
	general := m.GetGeneralDesc()
	return &dialPlan{
		region:       m.GetId(),
		code:         code,
		lengths:      lengthsOf(general.GetPossibleLength()) &^ lengthsOf(general.GetPossibleLengthLocalOnly()),
		exit:         prefixPattern(m.GetInternationalPrefix()),
		trunk:        prefixPattern(m.GetNationalPrefixForParsing()),
		trunkRewrite: m.GetNationalPrefixTransformRule(),
		general:      wholePattern(general.GetNationalNumberPattern()),
		own:          own,
		mobile:       wholePattern(mobile),
		fixed:        wholePattern(fixed),
		service:      wholePattern(services...),
	}
}

// cutCallingCode splits the digits that follow a +. The code is nil if unknown.
func cutCallingCode(digits string) (code *callingCode, rest string) {
	index, value := dialPlans(), 0
	for i := 0; i < min(3, len(digits)) && digits[0] != '0'; i++ {
		value = value*10 + int(digits[i]-'0')
		if code := index.byCode[value]; code != nil {
			return code, digits[i+1:]
		}
	}
	return nil, ""
}
