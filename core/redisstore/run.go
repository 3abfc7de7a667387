package redisstore

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// The keys and limits of one run, which keeps it short enough not to stall a shared server.
const maxRunWeight = 768

// A run is one execution of the script, for calls that differ only in their keys
// and their argument.
type run struct {
	calls  []*call
	weight int
	runInfo
	args []any // of the command
	cmd  sentOnce
}

// runInfo is what the calls of a run learn about it, besides their answers.
type runInfo struct {
	firstID  uint32
	now      int64     // on the server's clock
	ranAfter time.Time // on ours
}

// sentOnce stops go-redis from sending a script again after a lost reply, which
// would count it twice.
type sentOnce struct{ *redis.SliceCmd }

func (sentOnce) NoRetry() bool { return true }

// A runKind is what the calls of one run have in common.
type runKind struct {
	action         action
	planID         uint64
	from, to, keys int
	hasFormat2     bool
	sentBack       bool
	skew           int64
	hashTag        string // empty where a run may span hash tags
}

// groupIntoRuns keeps the order of the calls within each run.
func groupIntoRuns(calls []*call, t topology) (runs []*run) {
	open := map[runKind]*run{}
	for _, c := range calls {
		kind := runKind{
			action: c.action, planID: c.plan.ID, from: c.part.from, to: c.part.to,
			keys: len(c.keys), hasFormat2: c.hasFormat2(), sentBack: c.sentBack, skew: c.skew,
		}
		if t != oneServer {
			kind.hashTag = hashTag(c.keys[0])
		}
		r := open[kind]
		if r == nil || r.weight >= maxRunWeight || c.alone || r.calls[0].alone {
			r = new(run)
			runs, open[kind] = append(runs, r), r
		}
		r.calls = append(r.calls, c)
		r.weight += c.weight()
	}
	return runs
}

func (r *run) enqueueBySHA(ctx context.Context, pipe redis.Pipeliner) {
	r.enqueue(ctx, pipe, "evalsha", &scriptSHA)
}

// enqueueWithScript also loads the script, for the runs that follow.
func (r *run) enqueueWithScript(ctx context.Context, pipe redis.Pipeliner) {
	r.enqueue(ctx, pipe, "eval", &script)
}

func (r *run) enqueue(ctx context.Context, pipe redis.Pipeliner, command string, script *string) {
	r.args[0], r.args[1] = command, script
	r.cmd = sentOnce{redis.NewSliceCmd(ctx, r.args...)}
	_ = pipe.Process(ctx, r.cmd) // only queues it
}

// serverTime returns the time at which the script ran, if it did.
func (r *run) serverTime() (now int64, ok bool) {
	if reply := r.cmd.Val(); len(reply) > 0 {
		now, ok = reply[0].(int64)
	}
	return now, ok
}

// deliver finishes the calls. It returns those for which the script did nothing,
// for a reason that another run can avoid.
func (r *run) deliver() (again []*call) {
	reply, err := r.cmd.Result()
	_, started := r.serverTime()
	sentBack := started && len(reply) == 1 // the wrong day, or too late by a clock that may have jumped
	switch {
	case sentBack && r.calls[0].sentBack: // for the second time
		err = errTimeout
	case sentBack:
		skew := r.now - time.Now().UnixMilli()
		for _, c := range r.calls {
			c.sentBack, c.skew = true, skew
		}
		return r.calls
	case keysApart(err) && len(r.calls) > 1:
		for _, c := range r.calls {
			c.alone = true
		}
		return r.calls
	case err == nil && (!started || len(reply) != 1+len(r.calls)):
		err = errBadReply
	}

	err = withAdvice(err)
	for i, c := range r.calls {
		switch {
		case err != nil:
			c.finish(err)
		case reply[1+i] == answerDamaged:
			c.finish(errDamaged)
		default:
			c.answer, c.request, c.runInfo = reply[1+i], 1+i, r.runInfo
			c.finish(nil)
		}
	}
	return nil
}

// keysApart reports that a script did not run because its keys are in several
// slots, or in one that is migrating.
func keysApart(err error) bool { return isCrossSlot(err) || redis.IsTryAgainError(err) }

// isCrossSlot knows Redis's CROSSSLOT, and the wordings of Alibaba Cloud's proxy.
func isCrossSlot(err error) bool {
	return err != nil && (redis.HasErrorPrefix(err, "CROSSSLOT") || strings.Contains(err.Error(), "in same slot"))
}

// withAdvice adds the remedy to errors that come from how Redis was set up.
func withAdvice(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "bad lua script for redis cluster"):
		return fmt.Errorf("on Alibaba Cloud, set the instance's parameter script_check_enable to 0: %w", err)
	case redis.HasErrorPrefix(err, "MOVED"):
		return fmt.Errorf("a cluster of several nodes needs redis.NewClusterClient: %w", err)
	}
	return err
}
