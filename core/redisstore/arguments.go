package redisstore

import (
	"math/rand/v2"
	"strconv"
	"time"
)

const runArguments = 16 // before those of the requests

// arguments are what a run tells the script. lua/start.lua has the same names.
// A number that may not apply is a string, and then empty.
type arguments struct {
	action                      action
	clientTime                  string
	dayStart, dayEnd            int64
	nextDayEnd                  string
	deadline                    int64
	firstID                     uint32
	routingKeys, keysPerRequest int
	mainWindow                  string
	mainDaily                   bool
	sentFrom, sentUntil         string
	hasFormat2                  bool
	countersJSON, twinValue     *string
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// appendTo adds the arguments in the order in which lua/start.lua reads them.
func (a *arguments) appendTo(args []any) []any {
	return append(args,
		string(a.action), a.clientTime, a.dayStart, a.dayEnd, a.nextDayEnd, a.deadline, a.firstID, a.routingKeys,
		a.keysPerRequest, a.mainWindow, a.mainDaily, a.sentFrom, a.sentUntil, a.hasFormat2, a.countersJSON, a.twinValue)
}

// prepare builds the command: its keys, the run's arguments, and one for each request.
func (r *run) prepare(clock serverClock, t topology) {
	first := r.calls[0]
	if first.sentBack {
		clock = &clockSkew{known: true, least: first.skew}
	}
	r.firstID = rand.Uint32N(1 << 31)
	a := r.arguments(clock)

	const start = 3 // the command, the script and the number of keys
	r.args = make([]any, start, start+1+runArguments+len(r.calls)*(len(first.keys)+1))
	if t == unchecked || t == behindProxy {
		r.args, a.routingKeys = append(r.args, routingKey(first.keys[0])), 1
	}
	for _, c := range r.calls {
		for i := range c.keys {
			r.args = append(r.args, &c.keys[i]) // a pointer, since a string would be copied to the heap
		}
	}
	r.args[start-1] = len(r.args) - start

	r.args = a.appendTo(r.args)
	if first.argument != "" {
		for _, c := range r.calls {
			r.args = append(r.args, &c.argument)
		}
	}
}

func (r *run) arguments(clock serverClock) arguments {
	first := r.calls[0]
	now, clientTime := clock.now()
	day, main := first.plan.Calendar.Moment(now), &first.plan.Counters[0]
	a := arguments{
		action: first.action, clientTime: clientTime, dayStart: day.DayStart, dayEnd: day.DayEnd, deadline: day.DayEnd,
		firstID: r.firstID, keysPerRequest: len(first.keys), hasFormat2: first.hasFormat2(),
		countersJSON: &first.part.json, twinValue: &first.twinValue,
	}
	if now+first.plan.Timeout.Milliseconds() >= day.DayEnd {
		a.deadline = first.plan.Calendar.Moment(day.DayEnd).DayEnd
		a.nextDayEnd = decimal(a.deadline)
	}
	if first.action != take {
		return a
	}

	a.deadline = min(a.deadline, clock.deadline(r.latestDeadline()))
	if first.part.from == 0 {
		a.mainWindow, a.mainDaily = decimal(main.Window), main.Daily
	} else {
		from, until := r.sendTimes()
		a.sentFrom, a.sentUntil = decimal(from), decimal(until)
	}
	return a
}

func (r *run) latestDeadline() (latest time.Time) {
	for _, c := range r.calls {
		if c.deadline.After(latest) {
			latest = c.deadline
		}
	}
	return latest
}

// sendTimes returns when the main keys counted the first and the last of the run's sends.
func (r *run) sendTimes() (from, until int64) {
	from, until = r.calls[0].send.At, r.calls[0].send.At
	for _, c := range r.calls {
		from, until = min(from, c.send.At), max(until, c.send.At)
	}
	return from, until
}
