// Package redistest gives tests Redis servers, real ones on loopback and fake
// ones in fake time, and the links and proxies that stand in front of them.
package redistest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// Closing closes client when the test ends.
func Closing[C redis.UniversalClient](t testing.TB, client C) C {
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// A Server is a redis-server process, or the program that $REDIS_SERVER names.
type Server struct {
	Addr  string
	Admin *redis.Client

	t       testing.TB
	command []string
	process *exec.Cmd
}

// Start runs a server with these extra lines of configuration until the test
// ends. Without redis-server it skips the test, or fails it under CI=true.
func Start(t testing.TB, config ...string) *Server { return start(t, config) }

// StartSentinel runs a Sentinel that watches master under the name "main".
func StartSentinel(t testing.TB, master *Server) *Server {
	return start(t, []string{
		"sentinel monitor main " + strings.Replace(master.Addr, ":", " ", 1) + " 1",
		"sentinel down-after-milliseconds main 500",
		"sentinel failover-timeout main 2000",
	}, "--sentinel")
}

func start(t testing.TB, config []string, flags ...string) *Server {
	t.Helper()
	program := findProgram(t, cmp.Or(os.Getenv("REDIS_SERVER"), "redis-server"))
	dir, port := t.TempDir(), freePort(t)
	file := filepath.Join(dir, "redis.conf")
	base := fmt.Sprintf("bind 127.0.0.1\nport %d\ndir %q\nsave \"\"\n", port, dir)
	Must(t, os.WriteFile(file, []byte(base+strings.Join(config, "\n")+"\n"), 0o600))

	s := &Server{Addr: "127.0.0.1:" + strconv.Itoa(port), t: t, command: append([]string{program, file}, flags...)}
	s.Admin = s.Client()
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

func findProgram(t testing.TB, name string) string {
	t.Helper()
	program, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	Must(t, err)
	return program
}

// Client returns a new client with default options.
func (s *Server) Client() *redis.Client {
	return Closing(s.t, redis.NewClient(&redis.Options{Addr: s.Addr}))
}

// Dial is the server's [Dialer].
func (s *Server) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", s.Addr)
}

// Kill ends the process as a crash would.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Restart starts the process again, on the same port and files.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	process := exec.Command(s.command[0], s.command[1:]...)
	Must(s.t, process.Start())
	s.process = process
	Eventually(s.t, "the server answers", func() bool {
		conn, err := net.Dial("tcp", s.Addr)
		return err == nil && conn.Close() == nil && s.Admin.Ping(context.Background()).Err() == nil
	})
}

// Do runs a command and fails the test if it fails.
func (s *Server) Do(words ...string) *redis.Cmd {
	s.t.Helper()
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	cmd := s.Admin.Do(context.Background(), args...)
	Must(s.t, cmd.Err())
	return cmd
}

// portsDrawn holds ports that may look free although a server is starting there, or is down for a test.
var portsDrawn sync.Map

// freePort finds a port whose cluster bus port, 10,000 above, is free too. Both
// are below the range that the system hands to outgoing connections.
func freePort(t testing.TB) int {
	free := func(port int) bool {
		l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		return err == nil && l.Close() == nil
	}
	for range 100 {
		port := 12000 + rand.IntN(10000)
		_, drawnBefore := portsDrawn.LoadOrStore(port, true)
		if !drawnBefore && free(port) && free(port+10000) {
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

// Must fails the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for something that another process does in its own time.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
