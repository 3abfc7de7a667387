package simulation

import "time"

// A scenario is one kind of day.
type scenario struct {
	name   string
	change func(*service)         // how the service differs, yesterday too
	crowd  func(*world) []visitor // real users beyond the ordinary day's
	attack *attack

	startsAtPeak bool // the limiter is empty until the busiest time, as after a restart
	quick        bool // also runs without SMSLIMIT_LONG

	want target // nil only reports the figures
}

var calmDays = []scenario{
	{name: "An ordinary day", want: calm},
	{name: "A campaign at the quietest time", want: calm, crowd: func(w *world) []visitor { return w.campaign(w.quietTime()) }},
	{name: "A campaign at the busiest time", want: calm, crowd: func(w *world) []visitor { return w.campaign(w.peak - time.Hour) }},
	{name: "10% of users abroad", want: calm, change: func(s *service) { s.abroad = 0.1 }},
	{name: "10,000 users in 150 blocks", want: calm, quick: true, change: func(s *service) { s.users, s.home, s.blocks = 10_000, []string{"CY"}, 150 }},
	{name: "A hall on one IP", want: calm, crowd: (*world).hall},
	{name: "Poor delivery", want: calm, change: func(s *service) { s.verify, s.resend = 0.65, 0.3 }},
	{name: "400 users", want: calm, quick: true, change: func(s *service) { s.users = 400 }},
	{name: "A restart at the busiest time", want: calm, startsAtPeak: true},
}

var attacks = []scenario{
	{name: "One number", want: fiveSends, attack: &attack{number: oneNumber}},
	{name: "Home numbers from one IP", want: stopped, attack: &attack{number: randomHome, address: oneIP}},
	{name: "Home numbers from one IPv6 /48", want: stopped, attack: &attack{number: randomHome, address: oneIPv6Network}},
	{name: "Runs in 20 home blocks", want: stopped, attack: &attack{number: homeBlocks}},
	{name: "Runs in 20 foreign blocks", want: stopped, attack: &attack{number: foreignBlocks}},
	{name: "Random foreign numbers", want: stopped, attack: &attack{number: randomForeign}},
	{name: "20 foreign blocks, codes entered", want: stopped, attack: &attack{number: foreignBlocks, entersCodes: true}},
	{name: "20 foreign blocks, with passes", want: stopped, attack: &attack{number: foreignBlocks, entersCodes: true, hasPasses: true}},
	{name: "20 home blocks, codes entered", want: slowed, attack: &attack{number: homeBlocks, entersCodes: true}},
	{name: "Random home numbers", want: slowed, quick: true, attack: &attack{number: randomHome}},

	{name: "200 an hour, random home numbers", attack: &attack{number: randomHome, perHour: 200}},
	{name: "200 an hour, random foreign numbers", attack: &attack{number: randomForeign, perHour: 200}},
	{name: "Paid captchas, random home numbers", attack: &attack{number: randomHome, solvesCaptchas: true}},
	{name: "Paid captchas, random foreign numbers", attack: &attack{number: randomForeign, solvesCaptchas: true}},

	{
		name: "A stranger asks all day for an owner's number", want: ownerServed, quick: true,
		change: func(s *service) { s.users /= 10 },
		crowd:  func(w *world) []visitor { return w.ownerVisits(w.victim()) },
		attack: &attack{number: oneNumber, perHour: 59},
	},
}

// A target returns the limits that a day's outcome must keep.
type target func(o outcome) []limit

type limit struct {
	figure   string
	got, max float64
}

// calm holds with no captcha set up, too.
func calm(o outcome) []limit {
	return []limit{
		{"% of users refused", o.users.refusedPercent(), 0.1},
		{"% of users who saw a captcha", o.users.challengedPercent(), 0.1},
	}
}

func stopped(o outcome) []limit {
	limits := []limit{{"% of the bot's requests sent", o.bot.sentPercent(), 1}}
	if !o.captcha {
		return limits
	}
	return append(limits,
		limit{"% of users refused", o.users.refusedPercent(), 0.1},
		limit{"% of users abroad refused", o.abroad.refusedPercent(), 1},
		limit{"% of users who saw a captcha", o.users.challengedPercent(), 2},
		recovers(o),
	)
}

func slowed(o outcome) []limit {
	if !o.captcha {
		return []limit{recovers(o)}
	}
	return []limit{
		{"% of the bot's requests sent", o.bot.sentPercent(), 10},
		{"% of users refused", o.users.refusedPercent(), 0.1},
		recovers(o),
	}
}

// recovers catches a budget that stays full because challenged users earn nothing.
func recovers(o outcome) limit {
	return limit{"% of later users refused or challenged", o.later.hinderedPercent(), 1}
}

func fiveSends(o outcome) []limit {
	return append(calm(o), limit{"sends to the number", float64(o.bot.sends), 5})
}

func ownerServed(o outcome) []limit {
	return append(fiveSends(o), limit{"% of the owner's visits without a code", 100 - o.owner.sentPercent(), 0})
}
