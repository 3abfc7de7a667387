package core

import (
	"context"
	"slices"
	"time"

	"github.com/smslimit/smslimit/internal/plumbing"
)

// forMiddleware implements [plumbing.Limiter].
type forMiddleware struct{ limiter *Limiter }

func (m forMiddleware) Needs() plumbing.Needs { return m.limiter.policy.Load().needs }

func (m forMiddleware) Take(ctx context.Context, r Request, human func() bool) (d Decision, err error) {
	err = m.limiter.take(ctx, &r, human, &d)
	return d, err
}

func (m forMiddleware) ReportBadRequest(ctx context.Context, err error, took time.Duration) {
	m.limiter.emit(ctx, Event{Outcome: OutcomeBadRequest, Duration: took, Err: err})
}

func needsOf(o Options) plumbing.Needs {
	needs := plumbing.Needs{Region: o.Region}
	for _, r := range o.Rules {
		needs.Purpose = needs.Purpose || r.Purpose != ""
		needs.Known = needs.Known || r.By.Shared()
		switch r.By {
		case ByIP, ByNetwork:
			needs.IP = true
		case ByPhone, ByPrefix, ByCountry, ByAll:
		default:
			if !slices.Contains(needs.Keys, string(r.By)) {
				needs.Keys = append(needs.Keys, string(r.By))
			}
		}
	}
	return needs
}
