package redistest

import (
	"context"
	"hash/crc32"
	"net"
	"regexp"
	"strings"
	"testing"
)

// ShardingProxy sends each command to the shard of its first key's hash tag,
// whatever its other keys are, and gives no error. Envoy and twemproxy do so.
func ShardingProxy(shards ...Dialer) Dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		var upstreams []upstream
		closeAll := func() {
			for _, up := range upstreams {
				up.close()
			}
		}
		for _, dial := range shards {
			conn, err := dial(ctx, network, addr)
			if err != nil {
				closeAll()
				return nil, err
			}
			upstreams = append(upstreams, newUpstream(conn))
		}
		return serve(func(c Command) Reply {
			if c.Is("ping") {
				return "+PONG\r\n"
			}
			if len(c.Keys()) == 0 {
				return ErrorReply("ERR unsupported command '" + c[0] + "'")
			}
			return upstreams[Slot(c.Keys()[0])%len(upstreams)].do(c)
		}, closeAll), nil
	}
}

// FakeShards starts three servers in the calling bubble, behind a [ShardingProxy].
func FakeShards(t *testing.T) (shards []*FakeServer, proxy Dialer) {
	shards = []*FakeServer{StartFake(t), StartFake(t), StartFake(t)}
	return shards, ShardingProxy(shards[0].Dial, shards[1].Dial, shards[2].Dial)
}

var hashTag = regexp.MustCompile(`^[^{]*\{([^}]+)\}`)

// Slot returns the slot in which these mocks keep key. It is not Cluster's own.
func Slot(key string) int {
	if match := hashTag.FindStringSubmatch(key); match != nil {
		key = match[1]
	}
	return int(crc32.ChecksumIEEE([]byte(key)) % slots)
}

// What servers answer to a script whose keys are in several slots.
const (
	ClusterCrossSlot      = "CROSSSLOT Keys in request don't hash to the same slot"
	AlibabaCrossSlot      = "ERR 'EVAL' command keys must in same slot"
	AlibabaCrossSlotOther = "ERR 'EVAL' command keys must be in same slot"
)

// CheckSlots refuses, in these words, a script whose keys are in several slots.
func CheckSlots(server Dialer, refusal string) Dialer {
	return Intercept(server, func(c Command, forward func() Reply) Reply {
		for _, key := range c.Keys() {
			if Slot(key) != Slot(c.Keys()[0]) {
				return ErrorReply(strings.Replace(refusal, "EVAL", strings.ToUpper(c[0]), 1))
			}
		}
		return forward()
	})
}

var (
	anyCall     = regexp.MustCompile(`redis\.p?call`)
	literalCall = regexp.MustCompile(`redis\.p?call\(\s*['"]\w+['"]\s*(\)|,\s*KEYS\[\d+\])`)
)

// CheckScripts refuses a script whose keys are not written as KEYS[1], KEYS[2]
// and so on, as Alibaba Cloud does while script_check_enable is on.
func CheckScripts(server Dialer) Dialer {
	return Intercept(server, func(c Command, forward func() Reply) Reply {
		if c.Is("eval") && len(anyCall.FindAllString(c[1], -1)) != len(literalCall.FindAllString(c[1], -1)) {
			return ErrorReply("ERR bad lua script for redis cluster, all the keys that the script uses should be passed using the KEYS array")
		}
		return forward()
	})
}
