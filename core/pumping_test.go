package core_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nyaruka/phonenumbers/v2"

	"github.com/smslimit/smslimit/core"
)

var simulationSeed = flag.Uint64("seed", 1, "seed of the simulated day")

const (
	users          = 100_000
	attackRequests = 100_000
)

var (
	home   = []string{"GB", "DE", "FR"}
	abroad = strings.Fields("US CN IN ID PK NG BD RU JP PH VN EG TR IR TH IT ZA KR ES UA PL CA MA UZ MY GH NP AU LK KZ")
)

// A visit is one request of the simulated day, or the entry of a code.
type visit struct {
	at      time.Duration
	request core.Request
	kind    visitKind
	sent    *bool // whether this user has had a code
}

type visitKind int

const (
	firstAtHome visitKind = iota
	firstAbroad
	resend
	enterCode
	bot
)

type world struct {
	*rand.Rand
	mobiles map[string]mobileRange
}

type mobileRange struct {
	code, example string
	pattern       *regexp.Regexp
}

func newWorld(t *testing.T, seed uint64) world {
	w := world{rand.New(rand.NewPCG(seed, 0)), map[string]mobileRange{}}
	all, err := phonenumbers.MetadataCollection()
	must(t, err)
	for _, m := range all.GetMetadata() {
		pattern := regexp.MustCompile("^(?:" + m.GetMobile().GetNationalNumberPattern() + ")$")
		w.mobiles[m.GetId()] = mobileRange{fmt.Sprint("+", m.GetCountryCode()), m.GetMobile().GetExampleNumber(), pattern}
	}
	return w
}

// number draws evenly from the region's mobile numbers that have the length and
// first digit of its example number.
func (w world) number(region string) string {
	mobile := w.mobiles[region]
	for digits := []byte(mobile.example); ; {
		for i := 1; i < len(digits); i++ {
			digits[i] = '0' + byte(w.IntN(10))
		}
		if mobile.pattern.Match(digits) {
			return mobile.code + string(digits)
		}
	}
}

func address(network byte, i int) netip.Addr {
	return netip.AddrFrom4([4]byte{network, byte(i >> 16), byte(i >> 8), byte(i)})
}

// timeOfDay peaks at 19:00, when an hour holds about a tenth of the day's users.
func (w world) timeOfDay() time.Duration {
	hour := w.Float64() * 24
	if w.IntN(10) < 6 {
		hour = math.Mod(19+3*w.NormFloat64()+48, 24)
	}
	return time.Duration(hour * float64(time.Hour))
}

func (w world) realTraffic() (visits []visit) {
	for i := range users {
		v := visit{at: w.timeOfDay(), sent: new(bool)}
		region := home[min(w.IntN(10)/6+w.IntN(10)/8, 2)]
		if w.IntN(1000) < 5 {
			// The first few countries have most of the foreign users.
			region, v.kind = abroad[int(math.Pow(w.Float64(), 2)*float64(len(abroad)))], firstAbroad
		}
		v.request = core.Request{Phone: w.number(region), IP: address(10, i)}
		if i < users*3/10 {
			v.request.IP = address(100, i/500) // behind a carrier's NAT
		}
		visits = append(visits, v)
		if w.IntN(100) < 15 {
			v.at, v.kind = v.at+time.Duration(61+w.IntN(120))*time.Second, resend
			visits = append(visits, v)
		}
		if w.IntN(100) < 80 {
			v.at, v.kind = v.at+time.Duration(10+w.IntN(80))*time.Second, enterCode
			visits = append(visits, v)
		}
	}
	return visits
}

// runs returns consecutive numbers in 20 blocks of the regions.
func (w world) runs(regions []string) func(int) string {
	blocks := make([]string, 20)
	for i := range blocks {
		n := w.number(regions[i%len(regions)])
		blocks[i] = n[:len(n)-4]
	}
	return func(i int) string { return fmt.Sprintf("%s%04d", blocks[i%20], i/20) }
}

func (w world) random(regions []string) func(int) string {
	return func(int) string { return w.number(regions[w.IntN(len(regions))]) }
}

// play returns how many requests of each kind were made and refused.
func play(t *testing.T, visits []visit) (made, refused [bot + 1]int) {
	slices.SortFunc(visits, func(a, b visit) int { return cmp.Compare(a.at, b.at) })
	synctest.Test(t, func(t *testing.T) {
		l, midnight := newLimiter(t, core.Options{Location: time.UTC, Rules: core.PumpingRules(users, home...)}), time.Now()
		for _, v := range visits {
			time.Sleep(time.Until(midnight.Add(v.at)))
			if v.kind == enterCode {
				if *v.sent {
					must(t, l.Verified(t.Context(), v.request.Phone))
				}
				continue
			}
			allowed := take(t, l, v.request).Allowed
			if made[v.kind]++; !allowed {
				refused[v.kind]++
			}
			if v.kind != bot {
				*v.sent = allowed || v.kind == resend && *v.sent
			}
		}
	})
	return made, refused
}

func TestPumpingRulesOverOneDay(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates a million requests")
	}
	w := newWorld(t, *simulationSeed)
	traffic, victim := w.realTraffic(), w.number("GB")
	for _, attack := range []struct {
		name       string
		ips        int
		number     func(int) string
		budgetOnly bool // it looks like real traffic, so real users share its fate
	}{
		{name: "none"},
		{name: "one number", ips: 10_000, number: func(int) string { return victim }},
		{name: "many numbers from one IP", ips: 1, number: w.random(home)},
		{name: "20 foreign blocks", ips: 10_000, number: w.runs(abroad)},
		{name: "20 home blocks", ips: 10_000, number: w.runs(home)},
		{name: "random foreign numbers", ips: 10_000, number: w.random(abroad)},
		{name: "random home numbers", ips: 10_000, number: w.random(home), budgetOnly: true},
	} {
		t.Run(attack.name, func(t *testing.T) {
			visits := slices.Clone(traffic)
			for i := 0; i < attackRequests && attack.number != nil; i++ { // across the peak
				at := 17*time.Hour + time.Duration(i)*(4*time.Hour/attackRequests)
				visits = append(visits, visit{at: at, kind: bot, request: core.Request{Phone: attack.number(i), IP: address(200, w.IntN(attack.ips))}})
			}
			made, refused := play(t, visits)
			sent := made[bot] - refused[bot]
			t.Logf("bot sends %d; first requests refused: %d of %d at home, %d of %d abroad",
				sent, refused[firstAtHome], made[firstAtHome], refused[firstAbroad], made[firstAbroad])

			// The bound is a thousandth of the home users who come during the attack.
			harmed, exposed := refused[firstAtHome], 0
			for _, v := range traffic {
				if v.kind == firstAtHome && v.at >= 17*time.Hour && v.at < 21*time.Hour {
					exposed++
				}
			}
			if attack.number == nil {
				harmed, exposed = harmed+refused[firstAbroad], users
			}
			switch {
			case attack.budgetOnly && sent > 4*users/10:
				t.Error("the bot got more than four hours of the home budget")
			case !attack.budgetOnly && (sent > attackRequests/100 || harmed > exposed/1000):
				t.Errorf("want at most %d bot sends and %d users refused", attackRequests/100, exposed/1000)
			}
		})
	}
}
