package bench

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-chi/httprate"
	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	"github.com/sethvargo/go-limiter/memorystore"
	"github.com/throttled/throttled/v2"
	throttledredis "github.com/throttled/throttled/v2/store/goredisstore.v9"
	"github.com/throttled/throttled/v2/store/memstore"
	ulule "github.com/ulule/limiter/v3"
	ululememory "github.com/ulule/limiter/v3/drivers/store/memory"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"
)

var ctx = context.Background()

// An allow is one limiter's decision.
type allow func(number string) bool

type rule struct {
	prefix string
	max    int
	per    time.Duration
}

var threeRules = []rule{{"m:", 1, time.Minute}, {"h:", 5, time.Hour}, {"d:", 10, 24 * time.Hour}}

// stack stops at the first refusal, as stacked middleware does.
func stack(rules []rule, build func(rule) allow) allow {
	var limiters []allow
	for _, r := range rules {
		limiters = append(limiters, build(r))
	}
	return func(number string) bool {
		for _, allowed := range limiters {
			if !allowed(number) {
				return false
			}
		}
		return true
	}
}

func ululeOn(store ulule.Store, r rule) allow {
	l := ulule.New(store, ulule.Rate{Period: r.per, Limit: int64(r.max)})
	return func(number string) bool { return !must(l.Get(ctx, number)).Reached }
}

func throttledOn(store throttled.GCRAStoreCtx, r rule) allow {
	l := must(throttled.NewGCRARateLimiterCtx(store, throttled.RateQuota{MaxRate: throttled.PerDuration(r.max, r.per), MaxBurst: r.max - 1}))
	return func(number string) bool {
		limited, _, err := l.RateLimitCtx(ctx, number, 1)
		return !must(limited, err)
	}
}

type redisPeer struct {
	name  string
	build func(redis.UniversalClient, rule) allow
}

var redisPeers = []redisPeer{
	{"ulule/limiter", func(c redis.UniversalClient, r rule) allow {
		return ululeOn(must(ululeredis.NewStoreWithOptions(c, ulule.StoreOptions{Prefix: strings.TrimSuffix(r.prefix, ":")})), r)
	}},
	{"redis_rate", func(c redis.UniversalClient, r rule) allow {
		l, limit := redis_rate.NewLimiter(c), redis_rate.Limit{Rate: r.max, Burst: r.max, Period: r.per}
		return func(number string) bool { return must(l.Allow(ctx, r.prefix+number, limit)).Allowed > 0 }
	}},
	{"throttled", func(c redis.UniversalClient, r rule) allow {
		return throttledOn(must(throttledredis.NewCtx(c, r.prefix)), r)
	}},
	{"INCR with EXPIRE", func(c redis.UniversalClient, r rule) allow {
		return func(number string) bool {
			n := must(c.Incr(ctx, r.prefix+number).Result())
			if n == 1 {
				must(c.Expire(ctx, r.prefix+number, r.per).Result())
			}
			return n <= int64(r.max)
		}
	}},
}

var memoryPeers = []struct {
	name  string
	build func(*testing.T) allow
}{
	{"ulule/limiter", func(*testing.T) allow {
		return stack(threeRules, func(r rule) allow { return ululeOn(ululememory.NewStore(), r) })
	}},
	{"throttled", func(*testing.T) allow {
		return stack(threeRules, func(r rule) allow { return throttledOn(must(memstore.NewCtx(0)), r) })
	}},
	{"httprate", func(*testing.T) allow {
		w, request := &sink{header: http.Header{}}, httptest.NewRequest("POST", "/", nil)
		return stack(threeRules, func(r rule) allow {
			l := httprate.NewRateLimiter(r.max, r.per, httprate.WithResponseHeaders(httprate.ResponseHeaders{}))
			return func(number string) bool { return !l.OnLimit(w, request, number) }
		})
	}},
	{"go-limiter", func(t *testing.T) allow {
		return stack(threeRules, func(r rule) allow {
			store := must(memorystore.New(&memorystore.Config{Tokens: uint64(r.max), Interval: r.per}))
			t.Cleanup(func() { _ = store.Close(ctx) })
			return func(number string) bool {
				_, _, _, ok, err := store.Take(ctx, number)
				return must(ok, err)
			}
		})
	}},
	{"one global mutex", func(*testing.T) allow {
		var mu sync.Mutex
		logs := map[string]sendLog{}
		return func(number string) bool {
			mu.Lock()
			defer mu.Unlock()
			log := logs[number]
			if !log.take() {
				return false
			}
			logs[number] = log
			return true
		}
	}},
	{"a mutex per number", func(*testing.T) allow {
		type guarded struct {
			sync.Mutex
			sendLog
		}
		var logs sync.Map
		return func(number string) bool {
			value, ok := logs.Load(number)
			if !ok {
				value, _ = logs.LoadOrStore(number, new(guarded))
			}
			log := value.(*guarded)
			log.Lock()
			defer log.Unlock()
			return log.take()
		}
	}},
}

// A sendLog is what teams write by hand: no hint, no lock-out, and no number is ever freed.
type sendLog []time.Time

func (l *sendLog) take() bool {
	now, sends := time.Now(), *l
	for _, r := range threeRules {
		if len(sends) >= r.max && now.Sub(sends[len(sends)-r.max]) < r.per {
			return false
		}
	}
	*l = sends[max(0, len(sends)-9):]
	*l = append(*l, now)
	return true
}
