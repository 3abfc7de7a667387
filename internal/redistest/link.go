package redistest

import (
	"bytes"
	"context"
	"net"
	"time"
)

// Link puts a network between the client and the server. It delays bytes, and
// limits neither bandwidth nor pipelining. Connecting takes one round trip, as
// with TCP.
func Link(server Dialer, roundTrip time.Duration) Dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		select {
		case <-time.After(roundTrip):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		conn, err := server(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return delayed(conn, roundTrip/2), nil
	}
}

// buffered gives a pipe the buffers of a socket. Without them, a client that is
// still writing a long pipeline and a server that has begun to reply would
// wait for each other.
func buffered(server net.Conn) net.Conn { return delayed(server, 0) }

func delayed(server net.Conn, oneWay time.Duration) net.Conn {
	client, inner := net.Pipe()
	go carry(inner, server, oneWay)
	go carry(server, inner, oneWay)
	return client
}

type packet struct {
	data    []byte
	arrival time.Time
}

// carry copies in one direction. What was sent before a close still arrives.
func carry(from, to net.Conn, delay time.Duration) {
	packets := make(chan packet, 1024)
	go func() {
		defer close(packets)
		buffer := make([]byte, 16<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range packets {
		time.Sleep(time.Until(p.arrival))
		_, _ = to.Write(p.data) // if it is closed, the other direction closes from
	}
	_ = to.Close()
}
