package phone

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers/v2"
)

// These tests hold the quick code to the answers of phonenumbers.

type generator struct{ *rand.Rand }

func (g generator) digits(n int) string {
	digits := make([]byte, n)
	for i := range digits {
		digits[i] = '0' + byte(g.IntN(10))
	}
	return string(digits)
}

// national is usually one of the region's example numbers with a random end.
func (g generator) national(region string) string {
	kind := phonenumbers.PhoneNumberType(g.IntN(2) * g.IntN(11))
	if g.IntN(3) == 0 {
		kind = phonenumbers.MOBILE
	}
	example := phonenumbers.GetExampleNumberForTypeInRegion(region, kind)
	if example == nil || g.IntN(5) == 0 {
		return g.digits(2 + g.IntN(14))
	}
	national := phonenumbers.GetNationalSignificantNumber(example)
	kept := g.IntN(len(national) + 1)
	return national[:kept] + g.digits(len(national)-kept)
}

func roundsPerRegion() int {
	if os.Getenv("SMSLIMIT_LONG") == "1" {
		return 1000
	}
	return 40
}

func TestShortCutAgreesWithParseInEveryRegion(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	regions := slices.Sorted(maps.Keys(dialPlans().byRegion))
	for _, region := range regions {
		home, taken := dialPlans().byRegion[region], 0
		for range roundsPerRegion() {
			target := region
			if g.IntN(4) == 0 {
				target = regions[g.IntN(len(regions))]
			}
			code, trunk := dialPlans().byRegion[target].code.digits(), phonenumbers.GetNddPrefixForRegion(target, true)
			starts := []string{"", "", "+" + code, "+" + code, code, "00" + code, "011" + code, "810" + code, "0" + code, "+0" + code, "+" + code + code}
			digits := starts[g.IntN(len(starts))] +
				[]string{"", "", trunk, trunk, trunk + trunk, trunk + g.digits(2)}[g.IntN(6)] + g.national(target)
			checkStable(t, digits, region)

			gotCode, got, ok := splitQuickly(digits, home)
			if !ok {
				continue
			}
			taken++
			if wantCode, want, err := splitByLibrary(digits, home); err != nil || gotCode != wantCode || got != want {
				t.Errorf("%s in %s: short cut finds %s %s, Parse finds %s (%v)", digits, region, gotCode.prefix, got, want, err)
			}
		}
		if taken < roundsPerRegion()/20 {
			t.Errorf("%s: the short cut was taken only %d times", region, taken)
		}
	}
}

func TestRangesAgreeWithLibraryInEveryRegion(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	for _, region := range slices.Sorted(maps.Keys(dialPlans().byRegion)) {
		code := dialPlans().byRegion[region].code
		for range roundsPerRegion() {
			n := Number{code.prefix + g.national(region), code}
			parsed, err := phonenumbers.Parse(n.e164, "")
			if err != nil || phonenumbers.Format(parsed, phonenumbers.E164) != n.e164 {
				continue
			}
			kind := phonenumbers.GetNumberType(parsed)
			assigned, mobile := kind != phonenumbers.UNKNOWN, kind == phonenumbers.MOBILE || kind == phonenumbers.FIXED_LINE_OR_MOBILE
			if n.assigned() != assigned || n.mobile() != mobile || assigned && n.check() != nil {
				t.Errorf("%s is of kind %d, but assigned = %t, mobile = %t, check = %v", n.e164, kind, n.assigned(), n.mobile(), n.check())
			}
			if n.check() != nil {
				continue
			}
			want := phonenumbers.GetRegionCodeForNumber(parsed)
			if want == "" {
				want = code.main().region
			}
			if n.Region() != want {
				t.Errorf("%s is in %s, want %s", n.e164, n.Region(), want)
			}
			// Argentina's mobiles without their 9 are fixed lines to the library.
			if n.CanBeMobile() != (mobile || !assigned) && !strings.HasPrefix(n.e164, "+54") {
				t.Errorf("%s is of kind %d, but CanBeMobile = %t", n.e164, kind, n.CanBeMobile())
			}
		}
	}
}

func TestOutlineRulesOutNoMatch(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(5, 6))}
	for _, region := range slices.Sorted(maps.Keys(dialPlans().byRegion)) {
		plan := dialPlans().byRegion[region]
		for range roundsPerRegion() {
			digits := []string{"", "", "0", "00"}[g.IntN(4)] + g.national(region)
			for _, p := range []pattern{plan.code.mobile, plan.exit, plan.trunk, plan.general, plan.own, plan.mobile, plan.fixed, plan.service} {
				if len(digits) >= outlineDigits && p.regexp().MatchString(digits) && !p.outline().fits(digits) {
					t.Errorf("%s: the outline of %s rules out %s", region, p.regexp(), digits)
				}
			}
		}
	}
}
