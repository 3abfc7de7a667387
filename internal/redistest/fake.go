package redistest

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// A Dialer connects to one server, whatever address it is given. Links and
// proxies take a Dialer and return another, so they can be stacked.
type Dialer func(ctx context.Context, network, addr string) (net.Conn, error)

// unusedAddr is never dialled, but a host name would be looked up.
const unusedAddr = "127.0.0.1:0"

// Client returns a new client that behaves as one with default options.
func (dial Dialer) Client(t testing.TB) *redis.Client {
	return Closing(t, redis.NewClient(&redis.Options{
		Addr:   unusedAddr,
		Dialer: dial,
		// go-redis holds a mutex while it asks for these notifications, and fake
		// time stands still while another connection waits for it. A PING takes
		// the place of that round trip.
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		OnConnect:                func(ctx context.Context, conn *redis.Conn) error { return conn.Ping(ctx).Err() },
	}))
}

// A FakeServer is a miniredis that follows the clock of a synctest bubble.
type FakeServer struct {
	*miniredis.Miniredis
	killed atomic.Bool
}

// StartFake runs a server in the calling bubble until the test ends.
func StartFake(t *testing.T) *FakeServer {
	s := &FakeServer{Miniredis: miniredis.NewMiniRedis()}
	s.ClockTTL(true)
	t.Cleanup(func() {
		s.Kill()
		time.Sleep(time.Minute) // a bubble must end empty, and links and clients sleep on
	})
	return s
}

// Dial is the server's [Dialer].
func (s *FakeServer) Dial(context.Context, string, string) (net.Conn, error) {
	if s.killed.Load() {
		return nil, net.ErrClosed
	}
	conn, err := s.Miniredis.Dial()
	if err != nil {
		return nil, err
	}
	return buffered(conn), nil
}

// Kill closes the server's connections and refuses new ones.
func (s *FakeServer) Kill() {
	s.killed.Store(true)
	s.Close()
}

// Fake starts a [FakeServer], and returns a func that makes clients for it.
func Fake(t *testing.T) (*miniredis.Miniredis, func() *redis.Client) {
	s := StartFake(t)
	return s.Miniredis, func() *redis.Client {
		return Closing(t, redis.NewClient(&redis.Options{Addr: unusedAddr, Dialer: s.Dial}))
	}
}
