package redisstore

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// How long a batch may wait for its reply after its callers have given up.
const lateReplyWait = 5 * time.Second

// A server is one Redis, or whatever a plain client takes for one.
type server struct {
	layout    *layout
	client    redis.Cmdable
	clock     serverClock
	queue     queue
	hasScript atomic.Bool
}

func newServer(l *layout, client redis.Cmdable) *server {
	s := &server{layout: l, client: client, clock: new(clockSkew)}
	if l.clientClock != nil {
		s.clock = l.clientClock
	}
	s.queue.server, s.queue.floods = s, l.floods
	return s
}

// send makes one round trip for the batch, or two if the server has lost the script.
// It returns an error if the server did not answer at all.
func (s *server) send(b *batch) ([]*run, error) {
	ctx, cancel := context.WithTimeout(context.Background(), b.timeout+lateReplyWait)
	defer cancel()

	// A lone call is safe on any topology, so it goes out beside the first check.
	waitForCheck := s.layout.startCheck()
	if len(b.calls) > 1 {
		waitForCheck()
	}
	defer waitForCheck()

	t := s.layout.topology()
	runs := groupIntoRuns(b.calls, t)
	for _, r := range runs {
		r.prepare(s.clock, t)
	}
	// The pipes of miniredis stall if a long pipeline is answered before it is all written.
	pipelineSize := len(runs)
	if s.layout.inFakeTime.Load() {
		pipelineSize = 1
	}
	for pipeline := range slices.Chunk(runs, pipelineSize) {
		s.sendPipeline(ctx, pipeline)
	}
	return runs, s.learn(runs, b.sentAt)
}

func (s *server) sendPipeline(ctx context.Context, runs []*run) {
	pipe := s.client.Pipeline()
	for i, r := range runs {
		if i == 0 && !s.hasScript.Load() {
			r.enqueueWithScript(ctx, pipe)
		} else {
			r.enqueueBySHA(ctx, pipe)
		}
	}
	execute(ctx, pipe, runs)

	var again []*run
	for _, r := range runs {
		if err := r.cmd.Err(); err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
			r.enqueueWithScript(ctx, pipe)
			again = append(again, r)
		}
	}
	if again != nil {
		execute(ctx, pipe, again)
	}
}

func execute(ctx context.Context, pipe redis.Pipeliner, runs []*run) {
	_, err := pipe.Exec(ctx)
	for _, r := range runs {
		if err != nil && r.cmd.Err() == nil && len(r.cmd.Val()) == 0 {
			r.cmd.SetErr(err) // a hook can fail a pipeline and not its commands
		}
	}
}

// learn takes what it can from the replies, and returns an error if there were none.
func (s *server) learn(runs []*run, sentAt time.Time) error {
	noReplyErr := runs[0].cmd.Err()
	for _, r := range runs {
		if now, ok := r.serverTime(); ok {
			r.now, r.ranAfter = now, s.clock.observe(now, sentAt)
			s.hasScript.Store(true)
		}
		s.layout.learn(r.cmd.Err())
		if answered(r.cmd.Err()) {
			noReplyErr = nil
		}
	}
	return noReplyErr
}

// probe asks for key only to see whether the server answers.
func (s *server) probe(key string) error {
	ctx, cancel := context.WithTimeout(context.Background(), lateReplyWait)
	defer cancel()
	s.layout.reload()
	pipe := s.client.Pipeline() // pipelines have connections of their own
	pipe.Get(ctx, key)
	_, err := pipe.Exec(ctx)
	if !answered(err) {
		return err
	}
	return nil
}

// answered reports whether the server replied, if only with an error such as "out of memory".
func answered(err error) bool {
	_, fromServer := errors.AsType[redis.Error](err)
	return err == nil || fromServer
}
