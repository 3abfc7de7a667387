package redisstore

import (
	"errors"

	"github.com/smslimit/smslimit/core/internal/store"
)

// The verdicts of take and peek.
const (
	refused = iota
	allowed
	firstSend // allowed, and the main key holds only this send
	notJudged // peek reports every key, which says it all
)

// answerDamaged is the script's answer for a key that it cannot read.
const answerDamaged = "damaged"

var (
	errBadReply = errors.New("the reply is not the script's")
	errDamaged  = errors.New("a key holds a value that smslimit did not write")
)

// A list reads the elements of a Lua table in order. Past its end, or on an
// element of another type, it gives zero values and remembers the fault.
type list struct {
	rest []any
	bad  bool
}

func newList(answer any) list {
	rest, ok := answer.([]any)
	return list{rest, !ok}
}

func (l *list) number() int64 { return next[int64](l) }
func (l *list) text() string  { return next[string](l) }

func next[T int64 | string](l *list) (value T) {
	ok := len(l.rest) > 0
	if ok {
		value, ok = l.rest[0].(T)
		l.rest = l.rest[1:]
	}
	l.bad = l.bad || !ok
	return value
}

// readJudgement adds an answer to take or peek to result.
func readJudgement(c *call, result *store.Result) (isAllowed bool, send store.SendID, err error) {
	verdict, reports := splitVerdict(c.answer)
	plan, m := c.plan.Plan, c.plan.Calendar.Moment(c.now)
	send = c.send
	if verdict == firstSend {
		send = store.SendID{At: c.now, ID: c.firstID}
		result.ReportFirstSend(plan, m)
	}

	// Each report is about one key: see report in lua/format1.lua and format2.lua.
	for len(reports.rest) > 0 {
		i, lockStarted := c.part.from+int(reports.number())-1, reports.number() == 1
		if i < c.part.from || i >= c.part.to {
			return false, send, errBadReply
		}
		if placeOf(&plan.Counters[i]).format() == 1 {
			record := decode1(reports.text(), make(store.Log, 0, 12))
			result.Report(plan, i, &record, m)
			if i == 0 && verdict == allowed {
				send = store.SendID{At: record.Log[len(record.Log)-1].At, ID: c.firstID + uint32(c.request)}
			}
		} else {
			readReport2(&reports, plan, i, result)
		}
		result.Locks[i].Started = lockStarted
	}
	if reports.bad {
		return false, send, errBadReply
	}
	if verdict == notJudged {
		return !result.AnyRefuses(plan, c.part.from, c.part.to), send, nil
	}
	return verdict != refused, send, nil
}

// splitVerdict allows for an answer with nothing to report, which is the bare verdict.
func splitVerdict(answer any) (verdict int64, reports list) {
	if bare, ok := answer.(int64); ok {
		return bare, list{}
	}
	reports = newList(answer)
	verdict = reports.number()
	return verdict, reports
}

// readReport2 reads where a key of format 2 stands. Its log is too long to send.
func readReport2(l *list, plan *store.Plan, i int, result *store.Result) {
	result.Locks[i] = store.Lock{EndsIn: l.number(), Rule: l.text()}
	for _, limit := range plan.Counters[i].Limits {
		result.Usages[limit.Index] = store.Usage{Used: int(l.number()), Max: int(l.number()), FreesIn: l.number(), FullIn: l.number()}
	}
}

// readReleased reads the answer to remove or verify. There are no links if there was nothing to do.
func readReleased(c *call) (at int64, links string) {
	answer := newList(c.answer)
	return answer.number(), answer.text()
}

func readValue(c *call) (string, error) {
	answer := newList(c.answer)
	value := answer.text()
	if answer.bad {
		return "", errBadReply
	}
	return value, nil
}
