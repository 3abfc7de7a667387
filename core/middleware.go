package core

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/smslimit/smslimit/internal/plumbing"
)

// forMiddleware implements [plumbing.Limiter].
type forMiddleware struct{ limiter *Limiter }

func (m forMiddleware) Needs() plumbing.Needs { return m.limiter.policy.Load().needs }

func (m forMiddleware) Lacks(part plumbing.Part) { m.limiter.lacking.Or(uint32(part)) }

func (m forMiddleware) Take(ctx context.Context, r Request, human func() bool) (d Decision, err error) {
	err = m.limiter.take(ctx, &r, human, &d)
	return d, err
}

func (m forMiddleware) ReportBadRequest(ctx context.Context, err error, took time.Duration) {
	m.limiter.emit(ctx, Event{Outcome: OutcomeBadRequest, Duration: took, Err: err})
}

// checkSupplies reports the needs that one of the limiter's middlewares cannot meet.
func (l *Limiter) checkSupplies(needs plumbing.Needs, report reporter) {
	lacking := plumbing.Part(l.lacking.Load())
	if needs.Purpose && lacking&plumbing.Purpose != 0 {
		report("Rules", "has a purpose, but a middleware of this limiter has no Config.Purpose")
	}
	if len(needs.Keys) > 0 && lacking&plumbing.Keys != 0 {
		report("Rules", fmt.Sprintf("count by %q, but a middleware of this limiter has no Config.Keys", needs.Keys))
	}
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
