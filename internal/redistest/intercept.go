package redistest

import (
	"bufio"
	"context"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/alicebob/miniredis/v2/proto"
)

// A Command is a command's name and arguments.
type Command []string

// Is reports whether the command has this name.
func (c Command) Is(name string) bool { return strings.EqualFold(c[0], name) }

// IsScript reports whether the command runs a script.
func (c Command) IsScript() bool { return c.Is("eval") || c.Is("evalsha") }

// Keys returns a script's keys, or the key of a command on one key.
func (c Command) Keys() []string {
	switch {
	case c.IsScript():
		n, _ := strconv.Atoi(c[2])
		return c[3 : 3+n]
	case len(c) == 1 || c.Is("hello") || c.Is("client"):
		return nil
	}
	return c[1:2]
}

var numberKey = regexp.MustCompile(`^sms:1:[^:{]+:\{[\w-]{16}\}$`)

// IsNumberKey reports whether key holds the sends of a phone number.
func IsNumberKey(key string) bool { return numberKey.MatchString(key) }

// Numbers returns how many of the command's keys are phone numbers' keys.
func (c Command) Numbers() (n int) {
	for _, key := range c.Keys() {
		if IsNumberKey(key) {
			n++
		}
	}
	return n
}

// A Reply is a server's answer in RESP. The empty Reply closes the connection.
type Reply string

// ErrorReply returns the Reply for an error such as "ERR no".
func ErrorReply(text string) Reply { return Reply(proto.Error(text)) }

// IsError reports whether the command failed.
func (r Reply) IsError() bool { return strings.HasPrefix(string(r), "-") }

// Intercept lets handle answer each command. It can call forward for the
// server's reply. A connection's commands are handled one at a time, in order.
func Intercept(server Dialer, handle func(c Command, forward func() Reply) Reply) Dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := server(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		up := newUpstream(conn)
		answer := func(c Command) Reply { return handle(c, func() Reply { return up.do(c) }) }
		return serve(answer, up.close), nil
	}
}

// serve returns a connection whose commands go to answer. It calls done when
// the connection ends.
func serve(answer func(Command) Reply, done func()) net.Conn {
	client, server := net.Pipe()
	go func() {
		defer done()
		defer func() { _ = server.Close() }()
		commands := bufio.NewReader(server)
		for {
			command, err := readCommand(commands)
			if err != nil {
				return
			}
			reply := answer(command)
			if reply == "" {
				return
			}
			_, _ = io.WriteString(server, string(reply)) // the next read fails too
		}
	}()
	return buffered(client)
}

func readCommand(r *bufio.Reader) (Command, error) {
	words, err := readLength(r)
	if err != nil {
		return nil, err
	}
	command := make(Command, words)
	for i := range command {
		size, err := readLength(r)
		if err != nil {
			return nil, err
		}
		word := make([]byte, size+len("\r\n"))
		if _, err := io.ReadFull(r, word); err != nil {
			return nil, err
		}
		command[i] = string(word[:size])
	}
	return command, nil
}

// readLength reads a line such as "*3" or "$5".
func readLength(r *bufio.Reader) (int, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(line[1:]))
}

// An upstream is a connection to a server, for one command at a time.
type upstream struct {
	conn net.Conn
	*bufio.ReadWriter
}

func newUpstream(conn net.Conn) upstream {
	return upstream{conn, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))}
}

func (u upstream) do(c Command) Reply {
	if proto.Write(u.Writer, c) != nil || u.Flush() != nil {
		return ""
	}
	reply, err := proto.Read(u.Reader)
	if err != nil {
		return ""
	}
	return Reply(reply)
}

func (u upstream) close() { _ = u.conn.Close() }
