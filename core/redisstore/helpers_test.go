package redisstore_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/redisstore"
	"github.com/smslimit/smslimit/internal/redistest"
)

type silent struct{}

func (silent) Printf(context.Context, string, ...any) {}

func init() { redis.SetLogger(silent{}) }

var must = redistest.Must

// Timeouts for tests in real time, where a busy machine may pause for longer than the default allows.
const (
	ampleTimeout  = 10 * time.Second
	outageTimeout = 1500 * time.Millisecond // for a test that must wait until it is over
)

// limiterOn fills in what these tests do not care about.
func limiterOn(t *testing.T, client redis.UniversalClient, o core.Options, options ...redisstore.Option) *core.Limiter {
	o.Store, o.Name, o.Location, o.Logger = redisstore.New(client, options...), "login", time.UTC, slog.New(slog.DiscardHandler)
	l, err := core.New(o)
	must(t, err)
	return l
}

func number(i int) core.Request { return core.Request{Phone: fmt.Sprintf("+86138%08d", i)} }

func expect(t *testing.T, l *core.Limiter, r core.Request, allowed bool) core.Decision {
	t.Helper()
	d, err := l.Take(t.Context(), r)
	if err != nil || d.Allowed != allowed {
		t.Fatalf("got %v, %v; want allowed = %t", d, err, allowed)
	}
	return d
}

func expectUnavailable(t *testing.T, l *core.Limiter, r core.Request) error {
	t.Helper()
	d, err := l.Take(t.Context(), r)
	if !errors.Is(err, core.ErrUnavailable) || d.Allowed || strings.Contains(err.Error(), r.Phone[3:]) {
		t.Fatalf("got %v, %v; want ErrUnavailable", d, err)
	}
	return err
}

// awaitService waits until l answers for r.
func awaitService(t *testing.T, l *core.Limiter, r core.Request) {
	t.Helper()
	redistest.Eventually(t, "service returns", func() bool {
		_, err := l.Peek(t.Context(), r)
		return err == nil
	})
}

func expectUsed(t *testing.T, l *core.Limiter, r core.Request, want int) {
	t.Helper()
	status, err := l.Status(t.Context(), r)
	must(t, err)
	for _, s := range status {
		if s.Used != want {
			t.Fatalf("%s has %d sends, want %d", s.Rule, s.Used, want)
		}
	}
}

func keysOf(t *testing.T, s *redistest.Server) []string {
	keys, err := s.Admin.Keys(t.Context(), "*").Result()
	must(t, err)
	return keys
}

// A tap sees each pipeline of the store's script before a client sends it.
type tap func(cmds []redis.Cmder)

func (tap) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (tap) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (f tap) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if strings.HasPrefix(cmds[len(cmds)-1].Name(), "eval") && cmds[len(cmds)/2].Name() != "get" {
			f(cmds)
		}
		return next(ctx, cmds)
	}
}
