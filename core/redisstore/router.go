package redisstore

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

var errShardMoved = errors.New("the key's Ring shard is down, or is not among the Ring's first Addrs")

// Interfaces, so that a type that embeds one of these clients is known too.
type (
	clusterClient interface {
		MasterForKey(ctx context.Context, key string) (*redis.Client, error)
		ReloadState(ctx context.Context)
	}
	ringClient interface {
		GetShardClientForKey(key string) (*redis.Client, error)
		Options() *redis.RingOptions
	}
)

// A router knows how the user's Redis is laid out. It gives each server a lane,
// so that one that fails holds up no other.
type router struct {
	client redis.UniversalClient
	clock  func() time.Time // nil for the server's

	cluster  clusterClient
	ring     ringClient
	ringHash redis.ConsistentHash // over all shards, up or down

	slotted atomic.Bool // a script's keys must share a hash tag
	reached atomic.Bool // the cluster's slots are loaded, so a look-up cannot block
	main    lane
	lanes   sync.Map // by address
}

func newRouter(client redis.UniversalClient, clock func() time.Time) *router {
	r := &router{client: client, clock: clock}
	r.main.router, r.main.client = r, client
	switch c := client.(type) {
	case *redis.Client: // one server, until a CROSSSLOT shows otherwise
	case ringClient:
		r.ring, r.ringHash = c, c.Options().NewConsistentHash(slices.Collect(maps.Keys(c.Options().Addrs)))
	default:
		r.cluster, _ = c.(clusterClient)
		r.slotted.Store(true)
	}
	return r
}

// spread reports whether one decision's keys may be on different servers.
func (r *router) spread() bool { return r.ring != nil || r.slotted.Load() }

func (r *router) lane(key string) (*lane, error) {
	switch {
	case r.ring != nil:
		shard, err := r.ring.GetShardClientForKey(key)
		if err != nil {
			return nil, err
		}
		// A Ring hands a dead shard's keys to the others, where they would count from zero.
		if shard.Options().Addr != r.ring.Options().Addrs[r.ringHash.Get(hashTag(key))] {
			return nil, errShardMoved
		}
		return r.laneTo(shard, shard), nil
	case r.cluster != nil && r.reached.Load():
		if master, err := r.cluster.MasterForKey(context.Background(), key); err == nil {
			return r.laneTo(master, r.client), nil
		}
	}
	return &r.main, nil
}

func (r *router) laneTo(server *redis.Client, through redis.Cmdable) *lane {
	addr := server.Options().Addr
	l, ok := r.lanes.Load(addr)
	if !ok {
		l, _ = r.lanes.LoadOrStore(addr, &lane{router: r, client: through})
	}
	return l.(*lane)
}

// note takes in how a batch went.
func (r *router) note(failure error) {
	if failure == nil {
		r.reached.Store(true)
	} else if r.cluster != nil {
		// A pipeline that may not be retried does not look for a new master by itself.
		r.cluster.ReloadState(context.Background())
	}
}

// keysApart reports that a script did not run because its keys are in several
// slots, or in one that is migrating.
func keysApart(err error) bool { return isCrossSlot(err) || redis.IsTryAgainError(err) }

func isCrossSlot(err error) bool { return err != nil && redis.HasErrorPrefix(err, "CROSSSLOT") }
