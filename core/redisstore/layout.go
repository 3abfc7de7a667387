package redisstore

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// How long a call that takes a count back may take.
const cleanUpTimeout = 20 * time.Second

var (
	errShardMoved = errors.New("the key's Ring shard is down, or is not among the Ring's first Addrs")
	errHiddenRing = errors.New("the client spreads keys over servers in a way that the store cannot follow: pass the go-redis client itself")
)

// Interfaces, so that a type that embeds one of these clients is known too.
type (
	plainClient interface {
		Options() *redis.Options
	}
	clusterClient interface {
		MasterForKey(ctx context.Context, key string) (*redis.Client, error)
		ReloadState(ctx context.Context)
	}
	ringClient interface {
		GetShardClientForKey(key string) (*redis.Client, error)
		Options() *redis.RingOptions
	}
)

// A topology says which keys one run of the script can have.
type topology int32

const (
	unchecked   topology = iota // not known yet, so treated as behindProxy
	oneServer                   // any
	cluster                     // those of one hash tag
	behindProxy                 // the same, and the first key picks the shard
)

// A layout knows how the user's Redis is laid out. It gives each server a queue,
// so that one that fails holds up no other.
type layout struct {
	client      redis.UniversalClient
	floods      *floods     // for the queues
	clientClock clientClock // nil for the servers' own clocks

	// At most one of these is set.
	plain    plainClient
	cluster  clusterClient
	ring     ringClient
	ringHash redis.ConsistentHash // over all shards, up or down

	known   atomic.Int32 // a topology
	checks  checks
	reached atomic.Bool // a cluster's slots are loaded, so a look-up cannot block
	main    func() *server
	servers sync.Map // by address

	inFakeTime atomic.Bool // a round trip takes no time at all, as under testing/synctest
}

func newLayout(client redis.UniversalClient, floods *floods) *layout {
	l := &layout{client: client, floods: floods}
	l.main = sync.OnceValue(func() *server { return newServer(l, client) })
	switch c := unwrap(client).(type) {
	case clusterClient:
		l.cluster = c
		l.known.Store(int32(cluster))
	case ringClient:
		l.ring, l.ringHash = c, c.Options().NewConsistentHash(slices.Collect(maps.Keys(c.Options().Addrs)))
		l.known.Store(int32(oneServer)) // each shard is one, and has a queue of its own
	case plainClient:
		l.plain = c
	}
	return l
}

// unwrap looks inside wrappers that embed redis.UniversalClient, since a Ring must
// be seen to be kept exact.
func unwrap(client redis.UniversalClient) redis.UniversalClient {
	wrapper := reflect.Indirect(reflect.ValueOf(client))
	if wrapper.Kind() != reflect.Struct {
		return client
	}
	field, found := wrapper.Type().FieldByName("UniversalClient")
	if !found {
		return client
	}
	value, err := wrapper.FieldByIndexErr(field.Index)
	if err != nil {
		return client
	}
	if inner, ok := reflect.TypeAssert[redis.UniversalClient](value); ok {
		return unwrap(inner)
	}
	return client
}

func (l *layout) topology() topology { return topology(l.known.Load()) }

// isOneServer reports whether all keys of a decision are in one place.
func (l *layout) isOneServer() bool { return l.ring == nil && l.topology() == oneServer }

// submit queues c for the server of its keys, with the deadline of ctx if it has one.
func (l *layout) submit(ctx context.Context, c *call) {
	c.done, c.queuedAt = make(chan struct{}), time.Now()
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = c.queuedAt.Add(cleanUpTimeout)
	}
	c.deadline = deadline

	s, err := l.serverOf(c.keys[0])
	if err != nil {
		c.finish(err)
		return
	}
	s.queue.submit(c)
}

func (l *layout) serverOf(key string) (*server, error) {
	switch {
	case l.ring != nil:
		shard, err := l.ring.GetShardClientForKey(key)
		if err != nil {
			return nil, err
		}
		// A Ring hands a dead shard's keys to the others, where they would count from zero.
		if shard.Options().Addr != l.ring.Options().Addrs[l.ringHash.Get(hashTag(key))] {
			return nil, errShardMoved
		}
		return l.serverAt(shard.Options().Addr, shard), nil
	case l.cluster != nil && l.reached.Load():
		if master, err := l.cluster.MasterForKey(context.Background(), key); err == nil {
			return l.serverAt(master.Options().Addr, l.client), nil
		}
	case l.plain == nil && l.topology() == behindProxy:
		return nil, errHiddenRing
	}
	return l.main(), nil
}

func (l *layout) serverAt(addr string, client redis.Cmdable) *server {
	s, ok := l.servers.Load(addr)
	if !ok {
		s, _ = l.servers.LoadOrStore(addr, newServer(l, client))
	}
	return s.(*server)
}

// learn takes in how a run of the script ended.
func (l *layout) learn(err error) {
	switch {
	case err == nil:
		l.reached.Store(true)
	case isCrossSlot(err):
		l.known.Store(int32(cluster))
	default:
		l.reload()
	}
}

// reload has a cluster's client look for new masters. A pipeline that may not be
// retried does not do that by itself.
func (l *layout) reload() {
	if l.cluster != nil {
		l.cluster.ReloadState(context.Background())
	}
}
