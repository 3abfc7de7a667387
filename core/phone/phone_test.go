package phone

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers/v2"
)

func mustParse(t *testing.T, text, region string) Number {
	t.Helper()
	n, err := Parse(text, region)
	if err != nil {
		t.Fatalf("Parse(%q, %q): %v", text, region, err)
	}
	return n
}

func TestCases(t *testing.T) {
	var cases struct {
		Same []struct {
			Region, E164 string
			Spellings    []string
		}
		Different [][2]string
		Refused   []struct{ Region, Phone string }
	}
	data, err := os.ReadFile("testdata/numbers.json")
	if err = errors.Join(err, json.Unmarshal(data, &cases)); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases.Same {
		key := mustParse(t, c.Spellings[0], c.Region).Key()
		for _, text := range c.Spellings {
			if n := mustParse(t, text, c.Region); n.Key() != key || c.E164 != "" && n.E164() != c.E164 {
				t.Errorf("%q is %s with key %s, want %s with key %s", text, n.E164(), n.Key(), c.E164, key)
			}
		}
	}
	for _, pair := range cases.Different {
		if mustParse(t, pair[0], "").Key() == mustParse(t, pair[1], "").Key() {
			t.Errorf("%q share a key", pair)
		}
	}
	for _, c := range cases.Refused {
		if n, err := Parse(c.Phone, c.Region); err == nil {
			t.Errorf("%q was read as %s", c.Phone, n.E164())
		}
	}
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct{ region, text, want string }{
		{"CN", "(+86) 138—0013—8000\r\n", "+8613800138000"},
		{"CN", "（+86）138\u3000\u200b0013 8000", "+8613800138000"},
		{"CN", "\ufeff13800138000", "+8613800138000"},
		{"CN", "+008613800138000", "+8613800138000"},
		{"CN", "𝟙𝟛𝟠𝟘𝟘𝟙𝟛𝟠𝟘𝟘𝟘", "+8613800138000"},
		{"CN", " 447400123456", "+447400123456"},
		{"JP", "０９０ー１２３４ー５６７８", "+819012345678"},
		{"IN", "९८७६५ ४३२१०", "+919876543210"},
		{"IN", "9198765432", "+919198765432"},
		{"IR", "۰۹۱۲۳۴۵۶۷۸۹", "+989123456789"},
		{"FR", "06.12.34.56.00", "+33612345600"},
		{"FR", "06 12 34 56.78", "+33612345678"},
		{"DE", "+49 33203/12345", "+493320312345"},
		{"IT", "02 1234 5678", "+390212345678"},
		{"RU", "8 912 345-67-89", "+79123456789"},
		{"MX", "1 222 123 4567", "+522221234567"},
		{"BR", "0 15 11 6123-4567", "+5511961234567"},
		{"DE", "4915123456789", "+4915123456789"},
		{"DE", " 4915123456789", "+4915123456789"},
		{"DE", "04921 123456", "+494921123456"},
		{"ID", "62812345678", "+62812345678"},
		{"JP", "090・1234・5678\ufe0f", "+819012345678"},
		{"", "+54 9 011 2345 6789", "+5491123456789"},
		{"", "+54 9 11 15 2345 6789", "+5491123456789"},
		{"", "+49 00 151 23456789", "+4915123456789"},
		{"", "+54 11 2345 6789", "+541123456789"},
		{"", "+54 9 11 2345 6789", "+5491123456789"},
	} {
		if got := mustParse(t, c.text, c.region).E164(); got != c.want {
			t.Errorf("Parse(%q, %q) = %s, want %s", c.text, c.region, got, c.want)
		}
	}
}

func TestEveryRegionsUsualFormats(t *testing.T) {
	for region := range dialPlans().byRegion {
		example := phonenumbers.GetExampleNumberForTypeInRegion(region, phonenumbers.MOBILE)
		if example == nil || region == "AR" { // the library prints both the 9 and the 15 there
			continue
		}
		want := phonenumbers.Format(example, phonenumbers.E164)
		for _, format := range []phonenumbers.PhoneNumberFormat{phonenumbers.NATIONAL, phonenumbers.INTERNATIONAL} {
			text := phonenumbers.Format(example, format)
			for _, text := range []string{text, strings.ReplaceAll(text, " ", "."), strings.Replace(text, " ", "/", 1), want[1:]} {
				if got := mustParse(t, text, region).E164(); got != want {
					t.Errorf("Parse(%q, %q) = %s, want %s", text, region, got, want)
				}
			}
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		region, text string
		want         error
	}{
		{"CN", " \u200e", ErrMissing},
		{"CN", "+", errLength},
		{"", "13800138000", errNoRegion},
		{"", " 13800138000", errNoRegion},
		{"", "+999123456789", errCountryCode},
		{"CN", "13800138000/13900139000", errTail},
		{"CN", "13800138000 13900139000", errLength},
		{"DE", "0170 1234567/68", errTail},
		{"DE", "0151 23456789／90", errTail},
		{"DE", "030/123456/654321", errTail},
		{"DE", "15123456789．000\u200e", errTail},
		{"", "+54 9 11 2345 67890", errLength},
		{"", "+54 9 91 2345 67890", errLength},
		{"AT", "0664123\n0664124", errCharacter},
		{"DE", "15123456789.00", errTail},
		{"CN", "+8613800138000 +8613900139000", errCharacter},
		{"CN", "13800138000#1", errCharacter},
		{"CN", "1380013800\xff", errCharacter},
		{"CN", "13800138000.0", errTail},
		{"CN", strings.Repeat(" ", 300) + "13800138000", errTooLong},
	} {
		if _, err := Parse(c.text, c.region); !errors.Is(err, c.want) {
			t.Errorf("Parse(%q, %q): %v, want %v", c.text, c.region, err, c.want)
		}
	}
}

func TestRegionAndLineType(t *testing.T) {
	for _, c := range []struct {
		text, region string
		mobile       bool
	}{
		{"+12015550123", "US", true},
		{"+18762101234", "JM", true},
		{"+15555550100", "US", true},
		{"+18002345678", "US", false},
		{"+77710009998", "KZ", true},
		{"+441212345678", "GB", false},
		{"+390212345678", "IT", false},
		{"+8613800138000", "CN", true},
		{"+8615400138000", "CN", true}, // a range not yet assigned
		{"+86154001380001", "CN", false},
		{"+541123456789", "AR", true},
		{"+80012345678", "001", false},
	} {
		if n := mustParse(t, c.text, ""); n.Region() != c.region || n.CanBeMobile() != c.mobile {
			t.Errorf("%s: region %s, mobile %t; want %s, %t", c.text, n.Region(), n.CanBeMobile(), c.region, c.mobile)
		}
	}
}

func TestMask(t *testing.T) {
	for e164, want := range map[string]string{"+8613800138000": "+86*********00", "+6834002": "********", "": ""} {
		if got := Mask(e164); got != want {
			t.Errorf("Mask(%q) = %q, want %q", e164, got, want)
		}
	}
}

func TestShortCutAgreesWithParseInEveryRegion(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(n int) string {
		digits := make([]byte, n)
		for i := range digits {
			digits[i] = '0' + byte(rng.IntN(10))
		}
		return string(digits)
	}
	regions := slices.Sorted(maps.Keys(dialPlans().byRegion))
	for _, region := range regions {
		home, taken := dialPlans().byRegion[region], 0
		for range 1000 {
			target := region
			if rng.IntN(4) == 0 {
				target = regions[rng.IntN(len(regions))]
			}
			national := random(2 + rng.IntN(14))
			if example := phonenumbers.GetExampleNumberForTypeInRegion(target, phonenumbers.PhoneNumberType(rng.IntN(4))); example != nil && rng.IntN(4) > 0 {
				national = phonenumbers.GetNationalSignificantNumber(example)
				kept := rng.IntN(len(national) + 1)
				national = national[:kept] + random(len(national)-kept)
			}
			code, trunk := dialPlans().byRegion[target].prefix[1:], phonenumbers.GetNddPrefixForRegion(target, true)
			digits := []string{"", "", "+" + code, "+" + code, code, "00" + code, "011" + code, "810" + code}[rng.IntN(8)] +
				[]string{"", "", trunk, trunk, trunk + trunk, trunk + random(2)}[rng.IntN(6)] + national
			checkStable(t, digits, region)

			plan, got, ok := splitPlain(digits, home)
			if !ok {
				continue
			}
			taken++
			if wantPlan, want, err := splitAny(digits, region); err != nil || plan != wantPlan || got != want {
				t.Fatalf("%s in %s: short cut finds %s %s, Parse finds %s (%v)", digits, region, plan.prefix, got, want, err)
			}
			if possible := phonenumbers.IsPossibleNumberWithReason(plan.proto(got)) == phonenumbers.IS_POSSIBLE; possible != plan.lengths.has(len(got)) {
				t.Fatalf("%s in %s: phonenumbers has possible = %t", digits, region, possible)
			}
		}
		if taken < 100 {
			t.Errorf("%s: the short cut was taken only %d times", region, taken)
		}
	}
}

// checkStable asserts that what Parse returns reads as itself.
func checkStable(t *testing.T, text, region string) {
	t.Helper()
	n, err := Parse(text, region)
	if err != nil {
		if !errors.Is(err, ErrInvalid) && !errors.Is(err, ErrMissing) {
			t.Fatalf("Parse(%q, %q): unexpected error %v", text, region, err)
		}
		return
	}
	if again := mustParse(t, n.E164(), region); again != n {
		t.Fatalf("%q in %s is %s, which reads as %s", text, region, n.E164(), again.E164())
	}
}

func FuzzParse(f *testing.F) {
	f.Add("+86 138-0013-8000", "CN")
	f.Add(" 447400123456", "US")
	f.Add("011 15 2345 6789", "AR")
	f.Add("٠٧٤٠٠١٢٣٤٥٦", "GB")
	f.Fuzz(checkStable)
}
