package core

import "time"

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
