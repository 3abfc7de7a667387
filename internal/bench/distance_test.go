package bench

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// A distantConn holds back the first bytes of each reply. It needs no goroutine
// and no copy, so it takes little CPU from what is measured.
type distantConn struct {
	net.Conn
	roundTrip time.Duration
	asked     atomic.Bool
}

func (c *distantConn) Write(b []byte) (int, error) {
	c.asked.Store(true)
	return c.Conn.Write(b)
}

func (c *distantConn) Read(b []byte) (int, error) {
	if c.asked.Swap(false) {
		time.Sleep(c.roundTrip)
	}
	return c.Conn.Read(b)
}

// dialAt returns a dialer for servers so far away. Nil is go-redis's own.
func dialAt(roundTrip time.Duration) func(context.Context, string, string) (net.Conn, error) {
	if roundTrip == 0 {
		return nil
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &distantConn{Conn: conn, roundTrip: roundTrip}, nil
	}
}

func medianPing(client redis.UniversalClient) time.Duration {
	times := make([]time.Duration, 101)
	for i := range times {
		start := time.Now()
		must(client.Ping(ctx).Result())
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2].Round(time.Microsecond)
}
