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

func next[T int64 | string](l *list) (value T) {
	ok := len(l.rest) > 0
	if ok {
		value, ok = l.rest[0].(T)
		l.rest = l.rest[1:]
	}
	l.bad = l.bad || !ok
	return value
}

// readJudgement adds an answer to take or peek to result: see report in lua/judge.lua.
func readJudgement(c *call, result *store.Result) (isAllowed bool, send store.SendID, err error) {
	// With nothing to report, the answer is the bare verdict.
	verdict, bare := c.answer.(int64)
	var reports list
	if !bare {
		reports = newList(c.answer)
		verdict = next[int64](&reports)
	}
	plan, m := c.plan.Plan, c.plan.Calendar.Moment(c.now)
	send = c.send
	if verdict == firstSend {
		send = store.SendID{At: c.now, ID: c.firstID}
		result.ReportFirstSend(plan, m)
	}

	number := func() int64 { return next[int64](&reports) }
	for len(reports.rest) > 0 {
		i, lockStarted := c.part.from+int(number())-1, number() == 1
		if i < c.part.from || i >= c.part.to {
			return false, send, errBadReply
		}
		if formatOf(&plan.Counters[i]) == 1 {
			record := decode1(next[string](&reports), make(store.Log, 0, 12))
			result.Report(plan, i, &record, m)
			if i == 0 && verdict == allowed {
				send = store.SendID{At: record.Log[len(record.Log)-1].At, ID: c.firstID + uint32(c.request)}
			}
		} else {
			result.Locks[i] = store.Lock{EndsIn: number(), Rule: next[string](&reports)}
			for _, limit := range plan.Counters[i].Limits {
				result.Usages[limit.Index] = store.Usage{Used: int(number()), Max: int(number()), FreesIn: number(), FullIn: number()}
			}
		}
		result.Locks[i].Started = lockStarted
	}
	if reports.bad {
		return false, send, errBadReply
	}

	for i := c.part.from; i < c.part.to && verdict == notJudged; i++ {
		if result.Refuses(plan, i) {
			verdict = refused
		}
	}
	return verdict != refused, send, nil
}

// readReleased reads the answer to remove or verify. There are no links if there was nothing to do.
func readReleased(c *call) (at int64, links string) {
	answer := newList(c.answer)
	return next[int64](&answer), next[string](&answer)
}

func readValue(c *call) (string, error) {
	answer := newList(c.answer)
	value := next[string](&answer)
	if answer.bad {
		return "", errBadReply
	}
	return value, nil
}
