package redisstore

import (
	"errors"

	"github.com/smslimit/smslimit/core/internal/store"
)

var (
	errBadReply = errors.New("the reply is not the script's")
	errDamaged  = errors.New("a key holds a value that smslimit did not write")
)

// A list reads the elements of a Lua table in order. Past its end, or on an
// element of another type, it gives zero values and remembers the fault.
type list struct {
	rest []any
	bad  *bool
}

func newList(answer any) list {
	rest, ok := answer.([]any)
	return list{rest, new(!ok)}
}

func next[T int64 | string | []any](l *list) (value T) {
	ok := len(l.rest) > 0
	if ok {
		value, ok = l.rest[0].(T)
		l.rest = l.rest[1:]
	}
	*l.bad = *l.bad || !ok
	return value
}

func (l *list) list() list { return list{next[[]any](l), l.bad} }

// readJudgement adds the answer to take or peek to result: see newAnswer in lua/judge.lua.
func readJudgement(c *call, result *store.Result) (allowed bool, send store.SendID, err error) {
	if offset, isFirstSend := c.answer.(int64); isFirstSend {
		record := store.Record{Log: store.Log{{At: c.now - 1}, {At: c.now, Sends: 1}}}
		result.Report(c.plan.Plan, 0, &record, c.plan.Calendar.Moment(c.now))
		return true, store.SendID{At: c.now, ID: c.firstID + uint32(offset)}, nil
	}

	answer := newList(c.answer)
	allowed = next[int64](&answer) == 1
	send = store.SendID{At: next[int64](&answer), ID: uint32(next[int64](&answer))}
	for usages := answer.list(); len(usages.rest) > 0; {
		number := func() int64 { return next[int64](&usages) }
		i := number()
		result.Usages[i] = store.Usage{Used: int(number()), Max: int(number()), FreesIn: number(), FullIn: number()}
	}
	for locks := answer.list(); len(locks.rest) > 0; {
		lock := locks.list()
		i := next[int64](&lock)
		result.Locks[i] = store.Lock{EndsIn: next[int64](&lock), Rule: next[string](&lock), Started: next[int64](&lock) == 1}
	}
	if *answer.bad {
		return false, send, errBadReply
	}
	return allowed, send, nil
}

// readReleased reads the answer to remove or verify. There are no links if there was nothing to do.
func readReleased(c *call) (at int64, links string) {
	answer := newList(c.answer)
	return next[int64](&answer), next[string](&answer)
}

func readValue(c *call) (string, error) {
	answer := newList(c.answer)
	value := next[string](&answer)
	if *answer.bad {
		return "", errBadReply
	}
	return value, nil
}
