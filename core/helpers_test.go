package core_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/internal/store"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLimiter(t *testing.T, o core.Options) *core.Limiter {
	t.Helper()
	l, err := core.New(o)
	must(t, err)
	return l
}

func take(t *testing.T, l *core.Limiter, r core.Request) core.Decision {
	d, err := l.Take(t.Context(), r)
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
	return d
}

// A spyStore fails on demand.
type spyStore struct {
	core.Store
	err error
}

func (s *spyStore) Take(ctx context.Context, k store.Keys, result *store.Result) error {
	if s.err != nil {
		return s.err
	}
	return s.Store.Take(ctx, k, result)
}

func (s *spyStore) Reset(ctx context.Context, k store.Keys) error {
	if s.err != nil {
		return s.err
	}
	return s.Store.Reset(ctx, k)
}

func parseRules(t *testing.T, text string) (rules core.Rules) {
	t.Helper()
	must(t, rules.UnmarshalText([]byte(text)))
	return rules
}
