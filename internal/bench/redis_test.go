package bench

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/redisstore"
	"github.com/smslimit/smslimit/internal/redistest"
)

func limiterOn(client redis.UniversalClient, rules core.Rules) *core.Limiter {
	return must(core.New(core.Options{Store: redisstore.New(client), Name: "login", Rules: rules}))
}

func taking(l *core.Limiter) allow {
	return func(number string) bool { return must(l.Take(ctx, core.Request{Phone: number})).Allowed }
}

// A work turns a limiter into requests.
type work func(allow) op

func newNumbers(number func(int) string) work {
	return func(allowed allow) op {
		allowed("+12015550123") // connects, and loads scripts
		return func(i int) bool { return allowed(number(i)) }
	}
}

func flood(allowed allow) op {
	allowed("+8613800138000")
	return func(int) bool { return !allowed("+8613800138000") }
}

// autoPipelined gives a peer the commands of an AutoPipeliner.
type autoPipelined struct {
	redis.Cmdable
	beyondCmdable
}

type beyondCmdable struct{ redis.UniversalClient }

// An opener makes a client for a server.
type opener func(t *testing.T, addr string) redis.UniversalClient

type connection struct {
	name string
	open opener
}

// connectionsAt returns the ways to connect a peer, the default first. Their
// best differs by peer and work, so all are measured.
func connectionsAt(roundTrip time.Duration) []connection {
	open := func(t *testing.T, addr string, poolSize int) *redis.Client {
		return redistest.Closing(t, redis.NewClient(&redis.Options{Addr: addr, PoolSize: poolSize, Dialer: dialAt(roundTrip)}))
	}
	return []connection{
		{"", func(t *testing.T, addr string) redis.UniversalClient { return open(t, addr, 0) }},
		{", 200 connections", func(t *testing.T, addr string) redis.UniversalClient { return open(t, addr, 200) }},
		{", AutoPipeline", func(t *testing.T, addr string) redis.UniversalClient {
			client := open(t, addr, 0)
			return autoPipelined{must(client.AutoPipeline()), beyondCmdable{client}}
		}},
	}
}

var connections = connectionsAt(0)

func onRedis(s *redistest.Server, w work, ours, theirs, ways int, ruleSets ...[]rule) []contender {
	contenders := []contender{{"smslimit", ours, func(t *testing.T) op {
		s.Do("flushall")
		return w(taking(limiterOn(connections[0].open(t, s.Addr), nil)))
	}}}
	for _, rules := range ruleSets {
		for _, connection := range connections[:ways] {
			for _, peer := range redisPeers {
				name := peer.name + connection.name
				if len(rules) == 1 {
					name += ", one rule"
				}
				contenders = append(contenders, contender{name, theirs, func(t *testing.T) op {
					s.Do("flushall")
					client := connection.open(t, s.Addr)
					return w(stack(rules, func(r rule) allow { return peer.build(client, r) }))
				}})
			}
		}
	}
	return contenders
}

func TestRedisUnderLoad(t *testing.T) {
	s := redistest.Start(t)
	load{200, true}.compare(t, "Redis, 200 callers, new numbers", onRedis(s, newNumbers(numbers(200_000)), 200_000, 6000, 3, threeRules, threeRules[:1])...)
}

func TestRedisOneCaller(t *testing.T) {
	s := redistest.Start(t)
	load{1, true}.compare(t, "Redis, one caller", onRedis(s, newNumbers(numbers(10_000)), 10_000, 4000, 1, threeRules)...)
}

func TestRedisFlood(t *testing.T) {
	s := redistest.Start(t)
	load{200, false}.compare(t, "Redis, 200 callers flooding one number", onRedis(s, flood, 4_000_000, 20_000, 3, threeRules)...)
}

func TestRedisMemory(t *testing.T) {
	const n = 100_000
	s := redistest.Start(t)
	used := func() float64 {
		s.Do("client", "kill", "type", "normal") // their buffers are not the data's
		return must(strconv.ParseFloat(regexp.MustCompile(`used_memory:(\d+)`).FindStringSubmatch(s.Admin.Info(ctx, "memory").Val())[1], 64))
	}
	fmt.Printf("\nRedis memory per number with one send, at %d\n", n)
	for _, c := range onRedis(s, newNumbers(numbers(n)), n, n, 1, threeRules) {
		s.Do("flushall")
		before := used()
		scoped(t, func(t *testing.T) { load{callers: 50}.run(t, c) })
		fmt.Printf("  %-50s %8.0f B\n", c.name, (used()-before)/n)
	}
}

// features returns smslimit's other calls and rule sets on one store.
func features(n int, limiter func(*testing.T, core.Rules) *core.Limiter) []contender {
	number := numbers(n)
	from := func(i int) core.Request {
		return core.Request{Phone: number(i), IP: netip.AddrFrom4([4]byte{10, byte(i), byte(i >> 8), byte(i >> 16)})}
	}
	take := func(rules core.Rules) func(*testing.T) op {
		return func(t *testing.T) op {
			l := limiter(t, rules)
			return func(i int) bool { return must(l.Take(ctx, from(i))).Allowed }
		}
	}
	afterTake := func(rules core.Rules, do func(*core.Limiter, core.Decision) bool) func(*testing.T) op {
		return func(t *testing.T) op {
			l, decisions := limiter(t, rules), make([]core.Decision, n)
			load{callers: 50}.run(t, contender{"smslimit", n, func(*testing.T) op {
				return func(i int) bool {
					decisions[i] = must(l.Take(ctx, from(i)))
					return decisions[i].Allowed
				}
			}})
			return func(i int) bool { return do(l, decisions[i]) }
		}
	}
	// The small budget soon refuses, so either answer will do.
	fullBudget := func(limit int) func(*testing.T) op {
		return func(t *testing.T) op {
			l := limiter(t, core.Rules{{By: core.ByAll, Max: limit, Per: core.CalendarDay}})
			return func(i int) bool { return must(l.Take(ctx, from(i))).Limit == 0 }
		}
	}
	preset := roomyPreset("CN")
	return []contender{
		{"smslimit Take", n, take(nil)},
		{"smslimit Take, number seen before", n, afterTake(core.Rules{{Max: 5, Per: core.CalendarDay}}, func(l *core.Limiter, d core.Decision) bool {
			return taking(l)(d.Phone)
		})},
		{"smslimit Take, refusing many numbers", n, afterTake(nil, func(l *core.Limiter, d core.Decision) bool { return !taking(l)(d.Phone) })},
		{"smslimit Peek", n, afterTake(nil, func(l *core.Limiter, d core.Decision) bool {
			return !must(l.Peek(ctx, core.Request{Phone: d.Phone})).Allowed
		})},
		{"smslimit Refund", n, afterTake(nil, func(l *core.Limiter, d core.Decision) bool { return l.Refund(ctx, d) == nil })},
		{"smslimit Take, budget of 100", n, fullBudget(100)},
		{"smslimit Take, budget of 1,000,000", n, fullBudget(1_000_000)},
		{"smslimit Take, pumping preset", n, take(preset)},
		{"smslimit Verified, pumping preset", n, afterTake(preset, func(l *core.Limiter, d core.Decision) bool { return l.Verified(ctx, d.Phone) == nil })},
	}
}

func TestRedisFeatures(t *testing.T) {
	one, three, managed := redistest.Start(t), redistest.StartCluster(t, 3), redistest.StartCluster(t, 1)[0]
	on := func(servers []*redistest.Server, open func(*testing.T) redis.UniversalClient) []contender {
		return features(10_000, func(t *testing.T, rules core.Rules) *core.Limiter {
			for _, s := range servers {
				s.Do("flushall")
			}
			return limiterOn(open(t), rules)
		})
	}
	plain := func(s *redistest.Server) []contender {
		return on([]*redistest.Server{s}, func(t *testing.T) redis.UniversalClient { return connections[0].open(t, s.Addr) })
	}
	load{200, true}.compare(t, "One server, 200 callers", plain(one)...)
	load{200, true}.compare(t, "Cluster of three, 200 callers", on(three, func(t *testing.T) redis.UniversalClient { return three.Client(t) })...)
	load{200, true}.compare(t, "Plain client on a one-node cluster, 200 callers", plain(managed)[0])
}
