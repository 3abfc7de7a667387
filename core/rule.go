package core

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/smslimit/smslimit/core/phone"
)

// Both follow the midnights of [Options.Location]. They are far below zero so
// that arithmetic such as 2*CalendarDay does not compile.
const (
	CalendarDay time.Duration = math.MinInt64 + 1 // a Per: sends count until midnight
	RestOfDay   time.Duration = math.MinInt64 + 2 // a Lockout: the lock lasts until midnight
)

const (
	day          = 24 * time.Hour
	maxDuration  = 366 * day
	maxRules     = 64
	maxNameBytes = 128
)

// A Scope is what a rule counts by. Any lower-case name other than these, such
// as "account", is a key that the application supplies in [Request.Keys].
// The zero Scope is ByPhone.
type Scope string

// ByPrefix, ByCountry and ByAll are shared budgets: strangers draw on one count.
const (
	ByPhone   Scope = ""        // the number
	ByIP      Scope = "ip"      // Request.IP; IPv6 counts by /64
	ByPrefix  Scope = "prefix"  // the number without its last four digits
	ByCountry Scope = "country" // the number's region, so Jamaica is not the US
	ByAll     Scope = "all"     // every send
)

// Shared reports whether s is a shared budget.
func (s Scope) Shared() bool { return s == ByPrefix || s == ByCountry || s == ByAll }

// A Rule allows Max sends per period. Max and Per are required.
type Rule struct {
	// Name identifies the rule in decisions. Empty derives one, such as "hour"
	// or "ip-hour".
	Name string

	// Max is exact up to 100. A larger Max is never exceeded, but may refuse for
	// up to Per/60 longer than an exact count would.
	Max int

	// Per is a sliding window of up to 366 days, or CalendarDay.
	Per time.Duration

	// Lockout is how long a key is locked for asking while the rule is full, or
	// RestOfDay. Zero never locks. A shared budget cannot have one.
	Lockout time.Duration

	// By is the scope to count in. Zero is ByPhone.
	By Scope

	// Countries limits the rule to numbers of these ISO 3166 regions, and
	// ExceptCountries to numbers of all others. With both nil it applies to all.
	Countries, ExceptCountries []string

	// Unverified counts a send only until [Limiter.Verified] is called for it.
	Unverified bool
}

// Rules is a list of rules that also has a text form: see [Rules.UnmarshalText].
// In [Options], nil stands for [DefaultRules].
type Rules []Rule

// DefaultRules returns one send a minute, five in any hour (asking for more
// locks the number for the rest of the day) and ten a day.
func DefaultRules() Rules {
	return Rules{
		{Name: "minute", Max: 1, Per: time.Minute},
		{Name: "hour", Max: 5, Per: time.Hour, Lockout: RestOfDay},
		{Name: "day", Max: 10, Per: CalendarDay},
	}
}

// PumpingRules returns [DefaultRules] and, after them, limits on unverified
// sends by IP, number block and country, for a service that sends about
// dailySends codes a day, nearly all to the home countries. Both are required.
// The application must call [Limiter.Verified], or real users will fill these rules.
func PumpingRules(dailySends int, home ...string) Rules {
	home = append([]string{}, home...) // not nil, so that New reports an empty list
	share := func(divisor, least int) int { return max(dailySends/divisor, least) }
	added := Rules{
		{Name: "ip-hour", By: ByIP, Max: share(1500, 20), Per: time.Hour},
		{Name: "ip-day", By: ByIP, Max: share(250, 60), Per: day},
		{Name: "block-hour", By: ByPrefix, Max: share(10_000, 10), Per: time.Hour},
		{Name: "block-day", By: ByPrefix, Max: share(3000, 30), Per: day},
		{Name: "country-hour", By: ByCountry, ExceptCountries: home, Max: share(4000, 5), Per: time.Hour},
		{Name: "abroad-hour", By: ByAll, ExceptCountries: home, Max: share(1000, 10), Per: time.Hour},
		{Name: "abroad-day", By: ByAll, ExceptCountries: home, Max: share(150, 40), Per: day},
		{Name: "home-hour", By: ByAll, Countries: home, Max: share(10, 30), Per: time.Hour},
		{Name: "home-day", By: ByAll, Countries: home, Max: dailySends, Per: day},
	}
	for i := range added {
		added[i].Unverified = true
	}
	return append(DefaultRules(), added...)
}

// checked returns a private copy of r with its name and countries in one form.
func (r Rule) checked(report reporter) Rule {
	if r.Max < 1 {
		report("Max", "must be at least 1")
	}
	if r.Per != CalendarDay && !validDuration(r.Per) {
		report("Per", "must be CalendarDay or whole milliseconds, from 1ms to 366 days")
	}
	if r.Lockout != 0 && r.Lockout != RestOfDay && !validDuration(r.Lockout) {
		report("Lockout", "must be zero, RestOfDay or whole milliseconds, up to 366 days")
	}
	if r.Lockout != 0 && r.By.Shared() {
		report("Lockout", "is not allowed on a shared budget: one bot would lock everybody out")
	}
	if by := string(r.By); by == "phone" || by != strings.ToLower(by) || strings.ContainsFunc(by, unicode.IsSpace) {
		report("By", "must be one of the By constants or a lower-case word that names a key")
	}
	if r.Countries != nil && r.ExceptCountries != nil {
		report("ExceptCountries", "cannot be set beside Countries")
	}
	r.Countries = checkedCountries(r.Countries, "Countries", report)
	r.ExceptCountries = checkedCountries(r.ExceptCountries, "ExceptCountries", report)
	if r.Name == "" {
		r.Name = r.derivedName()
	} else if len(r.Name) > maxNameBytes || r.Name != strings.ToValidUTF8(r.Name, "") {
		report("Name", fmt.Sprintf("must be UTF-8 of at most %d bytes", maxNameBytes))
	}
	return r
}

func validDuration(d time.Duration) bool {
	return d > 0 && d <= maxDuration && d%time.Millisecond == 0
}

func checkedCountries(list []string, field string, report reporter) []string {
	if list != nil && len(list) == 0 {
		report(field, "is empty; leave it nil for no restriction")
	}
	var regions []string
	for _, country := range list {
		regions = append(regions, checkedRegion(country, field, report))
	}
	slices.Sort(regions)
	return slices.Compact(regions)
}

func checkedRegion(text, field string, report reporter) string {
	region := strings.ToUpper(strings.TrimSpace(text))
	if !phone.IsRegion(region) {
		report(field, fmt.Sprintf("has %q, which is not an ISO 3166 region code such as CN or GB", text))
	}
	return region
}

func (r Rule) derivedName() string {
	period, ok := map[time.Duration]string{time.Second: "second", time.Minute: "minute", time.Hour: "hour", CalendarDay: "day"}[r.Per]
	if !ok {
		period = strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(r.Per.String())
	}
	name := strings.Join(append(strings.Fields(string(r.By)+" "+period), r.filter(true)...), "-")
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}

// filter says in words which sends the rule counts.
func (r Rule) filter(withCountries bool) (words []string) {
	if r.Unverified {
		words = append(words, "unverified")
	}
	if withCountries && r.Countries != nil {
		words = append(append(words, "in"), r.Countries...)
	}
	if withCountries && r.ExceptCountries != nil {
		words = append(append(words, "except"), r.ExceptCountries...)
	}
	return words
}

// series names the sends that the rule counts; rules of one series share a
// count. It goes into stored keys, so its form must not change.
func (r Rule) series() string {
	// A number's or a country's key holds the sends of one country anyway.
	mixed := r.By != ByPhone && r.By != ByCountry
	return string(r.By) + " " + strings.Join(r.filter(mixed), " ")
}

func (r Rule) appliesTo(region string) bool {
	return (r.Countries == nil || slices.Contains(r.Countries, region)) && !slices.Contains(r.ExceptCountries, region)
}
