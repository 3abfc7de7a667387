package core_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/smslimit/smslimit/core"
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

// A spyStore fails on demand and notes the largest key that it answered with.
type spyStore struct {
	core.Store
	err         error
	mostEntries int
}

func (s *spyStore) Do(ctx context.Context, q *core.Query) error {
	if s.err != nil {
		return s.err
	}
	err := s.Store.Do(ctx, q)
	for _, state := range q.States {
		s.mostEntries = max(s.mostEntries, len(state.Entries))
	}
	return err
}
