package redisstore

import (
	"cmp"
	"context"
	"crypto/sha1"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
)

var (
	//go:embed first.lua
	firstLua string
	//go:embed record.lua
	recordLua string
	//go:embed judge.lua
	judgeLua string
	//go:embed release.lua
	releaseLua string
	//go:embed batch.lua
	batchLua string

	script    = firstLua + recordLua + judgeLua + releaseLua + batchLua
	scriptSHA = fmt.Sprintf("%x", sha1.Sum([]byte(script)))
)

var errBadReply = errors.New("the reply is not the script's")

type action string

const (
	take    action = "take"
	count   action = "count" // take, but start no lock
	peek    action = "peek"
	undo    action = "undo"
	remove  action = "remove"
	uncount action = "uncount"
	verify  action = "verify"
	erase   action = "delete"
	probe   action = "probe"
)

// What the script takes in place of a time, and two of its answers.
const (
	serverTime = 0
	notedTime  = -1

	answerFirstSend = "+"
	answerDamaged   = "!"
)

// Calls on equal terms can share a run of the script.
type terms struct {
	action   action
	first    *core.Counter // with width, stands for the call's counters
	width    int
	calendar *core.Calendar
	noted    bool   // the call's note gives the send's time and ID
	day      int64  // the start of that time's day
	tag      string // the hash tag, where a run must keep to one
	alone    *call  // the call itself, once it must share with no other
}

// A call is one request to the script.
type call struct {
	terms
	keys      []string
	counters  []core.Counter
	note      string // a send, or the links to store with one
	timeout   time.Duration
	abandoned atomic.Bool

	done   chan struct{} // closed once the rest is set
	err    error
	answer string
	now    time.Time
	id     uint32 // of a first send
}

func (c *call) finish(err error) {
	c.err = err
	close(c.done)
}

// A run is one execution of the script, for one or more calls.
type run struct {
	calls []*call
	now   time.Time // zero if the server supplies it
	id    uint32
	args  []any // as go-redis takes them
	cmd   sentOnce
}

// sentOnce stops go-redis from sending a script again after a lost reply, which
// would count it twice.
type sentOnce struct{ *redis.StringSliceCmd }

func (sentOnce) NoRetry() bool { return true }

// prepare builds the command. guess is of the server's time, to pick the midnights by.
func (r *run) prepare(clock func() time.Time, guess time.Time, counters *encodedCounters) {
	c := r.calls[0]
	at, dayOf := int64(serverTime), guess.UnixMilli()
	switch {
	case c.noted:
		at, dayOf = notedTime, c.day
	case clock != nil:
		r.now = clock()
		at, dayOf = r.now.UnixMilli(), r.now.UnixMilli()
	}
	var dayStart, dayEnd, window int64
	var header, tail []byte
	if r.id = rand.Uint32N(1 << 31); c.calendar != nil {
		dayStart, dayEnd = c.calendar.Day(dayOf)
	}
	if c.action == take && c.width == 1 && c.note == "" {
		window = c.first.Window.Milliseconds()
		header, tail = aroundFirstSend(c.first, r.id)
	}

	keys := len(r.calls) * len(c.keys)
	r.args = append(make([]any, 0, 12+keys), "evalsha", scriptSHA, keys)
	for _, c := range r.calls {
		for i := range c.keys {
			r.args = append(r.args, &c.keys[i])
		}
	}
	r.args = append(r.args, string(c.action), at, r.id, dayStart, dayEnd, counters.of(c), header, tail, window)
	for _, c := range r.calls {
		if c.note != "" {
			r.args = append(r.args, &c.note)
		}
	}
}

// execute sends the runs in one pipeline, and those that the server had no
// script for in a second.
func execute(ctx context.Context, client redis.Cmdable, runs []*run) {
	pipe := client.Pipeline()
	for _, r := range runs {
		r.cmd = sentOnce{redis.NewStringSliceCmd(ctx, r.args...)}
		_ = pipe.Process(ctx, r.cmd)
	}
	_, failure := pipe.Exec(ctx)

	var again []*run
	for _, r := range runs {
		if r.cmd.Err() == nil && len(r.cmd.Val()) == 0 { // a hook can fail a pipeline and not its commands
			r.cmd.SetErr(cmp.Or(failure, errBadReply))
		} else if n := len(r.cmd.Val()); n > 1 && n != 1+len(r.calls) {
			r.cmd.SetErr(errBadReply)
		}
		if err := r.cmd.Err(); err != nil && r.args[0] == "evalsha" && redis.HasErrorPrefix(err, "NOSCRIPT") {
			r.args = append([]any{"eval", script}, r.args[2:]...)
			again = append(again, r)
		}
	}
	if again != nil {
		execute(ctx, client, again)
	}
}

// serverTime returns the time that the server reported, if it was asked and did.
func (r *run) serverTime() (now time.Time, ok bool) {
	if reply := r.cmd.Val(); r.cmd.Err() == nil {
		micros, _ := strconv.ParseInt(reply[0], 10, 64)
		return time.UnixMicro(micros), micros != 0
	}
	return now, false
}

// deliver finishes the calls, unless the script did nothing for a reason that
// another run can avoid: the wrong day's midnights, or keys that could not go together.
func (r *run) deliver() (again []*call) {
	reply, err := r.cmd.Result()
	if err == nil && len(reply) == 1 {
		return r.calls
	}
	if keysApart(err) && len(r.calls) > 1 {
		for _, c := range r.calls {
			c.alone = c
		}
		return r.calls
	}
	if now, ok := r.serverTime(); ok {
		r.now = now
	}
	for i, c := range r.calls {
		switch {
		case err != nil:
			c.finish(err)
		case reply[1+i] == answerDamaged:
			c.finish(errDamaged)
		default:
			c.answer, c.now, c.id = reply[1+i], r.now, r.id
			c.finish(nil)
		}
	}
	return nil
}
