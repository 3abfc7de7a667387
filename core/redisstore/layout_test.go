package redisstore_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/internal/redistest"
)

var hourly = core.Options{Timeout: outageTimeout, Rules: core.Rules{{Max: 1, Per: time.Hour}}}

// oneNodeFails checks that numbers spread over the servers, and that losing one
// stops its own numbers and no others.
func oneNodeFails(t *testing.T, servers []*redistest.Server, client redis.UniversalClient, noticed func() bool) {
	const numbers = 90
	l := limiterOn(t, client, hourly)
	for i := range numbers {
		expect(t, l, number(i), true)
	}
	for _, s := range servers {
		if n := len(keysOf(t, s)); n < numbers/6 {
			t.Errorf("a server holds %d of %d numbers", n, numbers)
		}
	}

	lost := len(keysOf(t, servers[0]))
	thaw := servers[0].Freeze()
	redistest.Eventually(t, "the client notices", noticed)
	errs := make([]error, numbers)
	var wg sync.WaitGroup
	for i := range numbers {
		wg.Go(func() {
			var d core.Decision
			if d, errs[i] = l.Take(t.Context(), number(i)); d.Allowed {
				t.Errorf("number %d got a second send", i)
			}
		})
	}
	wg.Wait()
	if failed := slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(failed) != lost {
		t.Errorf("%d requests failed, want the frozen server's %d", len(failed), lost)
	}

	thaw()
	for i := range numbers {
		awaitService(t, l, number(i))
		expect(t, l, number(i), false)
	}
}

func TestClusterLosesOneNode(t *testing.T) {
	redistest.LongOnly(t)
	t.Parallel()
	c := redistest.StartCluster(t, 3)
	oneNodeFails(t, c, c.Client(t), func() bool { return true })
}

func TestRingLosesOneShard(t *testing.T) {
	redistest.LongOnly(t)
	t.Parallel()
	servers, addrs := startShards(t)
	ring := redistest.Closing(t, redis.NewRing(&redis.RingOptions{Addrs: addrs, HeartbeatFrequency: 20 * time.Millisecond, ReadTimeout: time.Second, MaxRetries: -1}))
	type embedding struct{ *redis.Ring }
	oneNodeFails(t, servers, embedding{ring}, func() bool { return ring.Len() == 2 })
}

func TestAFailedBudgetCostsTheNumberNothing(t *testing.T) {
	redistest.LongOnly(t)
	t.Parallel()
	c := redistest.StartCluster(t, 3)
	plain := limiterOn(t, c.Client(t), hourly)
	budgeted := limiterOn(t, c.Client(t), core.Options{Timeout: ampleTimeout, Rules: append(core.Rules{{By: core.ByAll, Max: 99, Per: time.Hour}}, hourly.Rules...)})
	expect(t, budgeted, number(0), true)
	for _, s := range c {
		for _, key := range keysOf(t, s) {
			if strings.HasPrefix(key, "sms:2:{login}") {
				s.Do("set", key, "damaged")
			}
		}
	}
	_ = expectUnavailable(t, budgeted, number(1))
	expect(t, plain, number(1), true)
}

func TestWhileASlotMigrates(t *testing.T) {
	redistest.LongOnly(t)
	t.Parallel()
	c := redistest.StartCluster(t, 3)
	l := limiterOn(t, c.Client(t), core.Options{Timeout: ampleTimeout, Rules: core.Rules{
		{Name: "number", Max: 1, Per: time.Hour}, {Name: "account", By: "account", Max: 1, Per: time.Hour}, {Name: "all", By: core.ByAll, Max: 99, Per: time.Hour},
	}})
	as := func(phone, account int) core.Request {
		return core.Request{Phone: number(phone).Phone, Keys: map[string]string{"account": fmt.Sprint(account)}}
	}
	sent := 0
	round := func() {
		must(t, l.Refund(t.Context(), expect(t, l, as(sent, sent), true)))
		expect(t, l, as(sent, sent), true)
		if d := expect(t, l, as(sent+1, 0), false); d.Rule != "account" || d.Remaining != 1 {
			t.Fatalf("got %v", d)
		}
		sent++
		if status, err := l.Status(t.Context(), as(sent, sent)); err != nil || status[0].Used != 0 || status[2].Used != sent {
			t.Fatalf("after %d sends: %+v, %v", sent, status, err)
		}
	}
	for range 6 {
		round()
	}
	c.Migrate("{login}", 2, round)
}

func TestADoubleTapLocksNobodyWhileASlotMigrates(t *testing.T) {
	redistest.LongOnly(t)
	t.Parallel()
	c := redistest.StartCluster(t, 2)
	l := limiterOn(t, c.Client(t), core.Options{Timeout: ampleTimeout, Rules: core.Rules{
		{By: "account", Max: 1, Per: time.Hour}, {Name: "locking", By: "account", Max: 1, Per: time.Hour, Lockout: 9 * time.Hour, Unverified: true},
	}})
	r := core.Request{Phone: number(0).Phone, Keys: map[string]string{"account": "ann"}}
	expect(t, l, r, true)
	c.Migrate("{login}", 1, func() {
		if d := expect(t, l, r, false); d.Locked {
			t.Fatalf("got %v", d)
		}
	})
}

func awaitReplica(t *testing.T, replica *redistest.Server, keys int64) {
	redistest.Eventually(t, "the replica has caught up", func() bool {
		return strings.Contains(replica.Admin.Info(t.Context(), "replication").Val(), "master_link_status:up") &&
			replica.Admin.DBSize(t.Context()).Val() == keys
	})
}

func expectFailover(t *testing.T, l *core.Limiter, master, replica *redistest.Server) {
	for i := range 30 {
		expect(t, l, number(i), true)
	}
	awaitReplica(t, replica, master.Admin.DBSize(t.Context()).Val())
	master.Kill()
	for i := range 30 {
		redistest.Eventually(t, "the replica serves", func() bool {
			d, err := l.Take(t.Context(), number(i))
			if d.Allowed || err != nil && !errors.Is(err, core.ErrUnavailable) {
				t.Fatalf("number %d: %v, %v", i, d, err)
			}
			return err == nil
		})
	}
	expect(t, l, number(99), true)
}

const syncAtOnce = "repl-diskless-sync-delay 0"

func TestSentinelFailover(t *testing.T) {
	redistest.LongOnly(t)
	t.Parallel()
	master := redistest.Start(t, syncAtOnce)
	replica := redistest.Start(t, "replicaof "+strings.Replace(master.Addr, ":", " ", 1))
	awaitReplica(t, replica, 0)
	sentinel := redistest.StartSentinel(t, master)
	redistest.Eventually(t, "the sentinel knows the replica", func() bool {
		return strings.Contains(fmt.Sprint(sentinel.Do("sentinel", "replicas", "main").Val()), replica.Addr)
	})
	client := redistest.Closing(t, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: []string{sentinel.Addr}}))
	expectFailover(t, limiterOn(t, client, hourly), master, replica)
}

func TestClusterFailover(t *testing.T) {
	redistest.LongOnly(t)
	t.Parallel()
	const quick = "cluster-node-timeout 1500"
	c := redistest.StartCluster(t, 3, quick, syncAtOnce)
	replica := redistest.Start(t, "cluster-enabled yes", quick)
	for _, s := range c {
		replica.Meet(s)
	}
	redistest.Eventually(t, "the replica joins", func() bool { return replica.Admin.ClusterReplicate(t.Context(), c[0].ID()).Err() == nil })
	// A replica that has not met the other masters cannot ask for their votes.
	for _, s := range append(redistest.Cluster{replica}, c...) {
		redistest.Eventually(t, "all know each other", func() bool {
			nodes := s.Admin.ClusterNodes(t.Context()).Val()
			return strings.Count(nodes, "master") == len(c) && strings.Contains(nodes, "slave") &&
				strings.Contains(s.Admin.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		})
	}
	expectFailover(t, limiterOn(t, c.Client(t), hourly), c[0], replica)
}
