package redistest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// StartTwemproxy runs twemproxy in front of shards until the test ends.
// twemproxy hangs up on HELLO and CLIENT, which go-redis sends when it
// connects, so the Dialer answers those itself.
func StartTwemproxy(t testing.TB, shards ...*Server) Dialer {
	t.Helper()
	program := findProgram(t, "nutcracker")
	port := freePort(t)
	addr := "127.0.0.1:" + strconv.Itoa(port)
	config := fmt.Appendf(nil, "main:\n  listen: %s\n  redis: true\n  hash: murmur\n  hash_tag: \"{}\"\n  servers:\n", addr)
	for i, s := range shards {
		config = fmt.Appendf(config, "    - %s:1 shard%d\n", s.Addr, i)
	}
	file := filepath.Join(t.TempDir(), "nutcracker.yml")
	Must(t, os.WriteFile(file, config, 0o600))

	process := exec.Command(program, "--conf-file", file, "--stats-addr", "127.0.0.1", "--stats-port", strconv.Itoa(port+10000))
	Must(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	})
	Eventually(t, "twemproxy listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})

	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}
	return Intercept(dial, func(c Command, forward func() Reply) Reply {
		if c.Is("hello") || c.Is("client") {
			return ErrorReply("ERR unknown command")
		}
		return forward()
	})
}
