package redisstore

import (
	"context"
	"crypto/sha1"
	_ "embed"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
)

var (
	//go:embed record.lua
	recordLua string
	//go:embed judge.lua
	judgeLua string
	//go:embed release.lua
	releaseLua string
	//go:embed batch.lua
	batchLua string

	script    = recordLua + judgeLua + releaseLua + batchLua
	scriptSHA = fmt.Sprintf("%x", sha1.Sum([]byte(script)))
)

type action string

const (
	take    action = "take"
	peek    action = "peek"
	remove  action = "remove"
	uncount action = "uncount"
	verify  action = "verify"
	erase   action = "delete"
	probe   action = "probe"
)

// Calls on equal terms can share a run of the script.
type terms struct {
	action   action
	send     core.Send     // zero lets the run pick the time and ID
	first    *core.Counter // with width, stands for the call's counters
	width    int
	calendar *core.Calendar
}

// A call is one request to the script.
type call struct {
	terms
	keys      []string
	counters  []core.Counter
	links     string
	timeout   time.Duration
	abandoned atomic.Bool

	done   chan struct{} // closed once the rest is set
	err    error
	answer string
	now    time.Time
}

func (c *call) finish(err error) {
	c.err = err
	close(c.done)
}

// A run is one execution of the script, for one or more calls.
type run struct {
	calls []*call
	now   time.Time // zero if the server supplies it
	args  []any     // as go-redis takes them
	cmd   sentOnce
}

// sentOnce stops go-redis from sending a script again after a lost reply, which
// would count it twice.
type sentOnce struct{ *redis.StringSliceCmd }

func (sentOnce) NoRetry() bool { return true }

// prepare builds the command. serverTime is a guess, used to pick the midnights.
func (r *run) prepare(clock func() time.Time, serverTime time.Time) {
	first := r.calls[0]
	at, id := first.send.At, first.send.ID
	if at != 0 {
		r.now = time.UnixMilli(at)
	} else if id = rand.Uint32N(1 << 31); clock != nil {
		r.now = clock()
		at = r.now.UnixMilli()
	}

	r.args = append(make([]any, 0, 9+len(r.calls)*len(first.keys)), "evalsha", scriptSHA, len(r.calls)*len(first.keys))
	for _, c := range r.calls {
		for i := range c.keys {
			r.args = append(r.args, &c.keys[i])
		}
	}
	r.args = append(r.args, string(first.action), at, id)
	if first.calendar == nil {
		return
	}
	if at == 0 {
		at = serverTime.UnixMilli()
	}
	dayStart, dayEnd := first.calendar.Day(at)
	r.args = append(r.args, dayStart, dayEnd, encodeCounters(first.counters))
	for _, c := range r.calls {
		if c.links != "" {
			r.args = append(r.args, &c.links)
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
	_, _ = pipe.Exec(ctx) // each command carries its own error

	var again []*run
	for _, r := range runs {
		if r.args[0] == "evalsha" && redis.HasErrorPrefix(r.cmd.Err(), "NOSCRIPT") {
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
	if reply := r.cmd.Val(); r.cmd.Err() == nil && len(reply) > 0 {
		micros, _ := strconv.ParseInt(reply[0], 10, 64)
		return time.UnixMicro(micros), micros != 0
	}
	return now, false
}

// deliver finishes the calls, unless the script did nothing for a reason that
// the next run will avoid: keys of several slots, or the wrong day's midnights.
func (r *run) deliver() (again []*call) {
	reply, err := r.cmd.Result()
	if isCrossSlot(err) && len(r.calls) > 1 || err == nil && len(reply) <= len(r.calls) {
		return r.calls
	}
	if now, ok := r.serverTime(); ok {
		r.now = now
	}
	for i, c := range r.calls {
		switch {
		case err != nil:
			c.finish(err)
		case reply[1+i] == "!":
			c.finish(errDamaged)
		default:
			c.answer, c.now = reply[1+i], r.now
			c.finish(nil)
		}
	}
	return nil
}

func encodeCounters(counters []core.Counter) []byte {
	type limit struct {
		Name    string `json:"name"`
		Max     int    `json:"max"`
		Per     int64  `json:"per"`
		Lockout int64  `json:"lockout"`
	}
	type counter struct {
		Scope  core.Scope `json:"scope"`
		Window int64      `json:"window"`
		Daily  bool       `json:"daily"`
		Limits []limit    `json:"limits"`
	}
	millis := func(d time.Duration) int64 { return max(d.Milliseconds(), -1) } // -1 follows the calendar
	encoded := make([]counter, len(counters))
	for i, c := range counters {
		encoded[i] = counter{c.Scope, millis(c.Window), c.Daily, make([]limit, len(c.Limits))}
		for j, l := range c.Limits {
			encoded[i].Limits[j] = limit{l.Name, l.Max, millis(l.Per), millis(l.Lockout)}
		}
	}
	text, _ := json.Marshal(encoded) // cannot fail on these types
	return text
}
