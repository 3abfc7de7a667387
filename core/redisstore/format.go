package redisstore

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/smslimit/smslimit/core"
)

// Stored format 1, which docs/redis.md describes. Every later release must read it.
const (
	keyPrefix  = "sms:1:"
	digestSize = 12
	linkSize   = 1 + digestSize
	headerSize = 14
	singleSize = 11
	mergedSize = 15
	mergedMark = 255

	slidingMark = 160
	dailyMark   = 161

	unverifiedSuffix = ":u"

	// The first byte of a link says where it leads.
	toOther           = 0
	toOtherUnverified = 1
	toOwnUnverified   = 2
)

var errDamaged = errors.New("a key holds a value that smslimit did not write")

// A namer turns what is counted into Redis keys, with no value in clear.
type namer struct{ hashers sync.Pool }

type hasher struct {
	hash.Hash
	buf []byte
}

func newNamer(secret []byte) *namer {
	secret = slices.Clone(secret)
	return &namer{sync.Pool{New: func() any { return &hasher{Hash: hmac.New(sha256.New, secret)} }}}
}

// keys returns the query's keys, and the links from the number's key to the rest.
func (n *namer) keys(q *core.Query) (keys []string, links string) {
	h := n.hashers.Get().(*hasher)
	defer n.hashers.Put(h)
	keys = make([]string, len(q.Counters))
	var linked []byte
	for i := range q.Counters {
		counter := &q.Counters[i]
		h.Reset()
		h.buf = append(append(append(h.buf[:0], counter.Series...), 0), q.Values[i]...)
		h.Write(h.buf)
		h.buf = h.Sum(h.buf[:0])
		digest := h.buf[:digestSize]
		switch {
		case counter.Scope != core.ByPhone && counter.Unverified:
			keys[i], linked = otherKey(q.Limiter, digest), append(append(linked, toOtherUnverified), digest...)
		case counter.Scope != core.ByPhone:
			keys[i], linked = otherKey(q.Limiter, digest), append(append(linked, toOther), digest...)
		case counter.Unverified:
			keys[i], linked = keys[0]+unverifiedSuffix, append(append(linked, toOwnUnverified), digest...)
		default:
			keys[i] = key(digest, url.QueryEscape(q.Limiter), ":{", "}")
		}
	}
	return keys, string(linked)
}

// otherKey tags by limiter, so that one script can judge all but the number.
func otherKey(limiter string, digest []byte) string {
	return key(digest, "{"+url.QueryEscape(limiter), "}:", "")
}

func key(digest []byte, name, before, after string) string {
	b := append(append(append(make([]byte, 0, 96), keyPrefix...), name...), before...)
	return string(append(base64.RawURLEncoding.AppendEncode(b, digest), after...))
}

func hashTag(key string) string {
	return key[strings.IndexByte(key, '{')+1 : strings.IndexByte(key, '}')]
}

func linkedKeys(limiter, numberKey, links string) (keys []string) {
	for link := range slices.Chunk([]byte(links), linkSize) {
		if link[0] == toOwnUnverified {
			keys = append(keys, numberKey+unverifiedSuffix)
		} else {
			keys = append(keys, otherKey(limiter, link[1:]))
		}
	}
	return keys
}

// aroundFirstSend returns the record of one send, less its time: what comes
// before that and what comes after.
func aroundFirstSend(c *core.Counter, id uint32) (header, tail []byte) {
	b := binary.BigEndian.AppendUint64(make([]byte, 0, 24), uint64(c.Window.Milliseconds()))[1:]
	if b[0] = slidingMark; c.Daily {
		b[0] = dailyMark
	}
	b = binary.BigEndian.AppendUint32(b[:headerSize+1], id) // no lock and no links
	return b[:headerSize], b[headerSize:]
}

// noteOf tells the script which send is meant.
func noteOf(send core.Send) string {
	return string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(send.At))[2:], send.ID))
}

// readVerdict reads the script's answer to take or peek. The script has checked
// every record in it.
func readVerdict(c *call, states []core.State) (allowed bool, id uint32) {
	answer := c.answer
	if answer == answerFirstSend {
		states[0].Entries = append(states[0].Entries, core.Entry{At: c.now.UnixMilli(), Sends: 1})
		return true, c.id
	}
	for i, rest := 0, answer[5:]; rest != ""; i++ {
		end := 5 + bigEndian(rest[1:5])
		states[i].LockStarted = rest[0] == 1
		readRecord(rest[5:end], &states[i])
		rest = rest[end:]
	}
	return answer[0] == 1, uint32(bigEndian(answer[1:5]))
}

func readRecord(record string, s *core.State) {
	nameEnd := headerSize + int(record[headerSize-1])
	s.LockedUntil, s.LockedBy = bigEndian(record[7:13]), record[headerSize:nameEnd]
	for rest := record[nameEnd:]; rest != ""; {
		entry, size := core.Entry{At: bigEndian(rest[:6]), Sends: 1}, singleSize+int(rest[6])*linkSize
		if rest[6] == mergedMark {
			entry.Sends, size = int(bigEndian(rest[7:11])), mergedSize
		}
		s.Entries, rest = append(s.Entries, entry), rest[size:]
	}
}

func readReleased(entry string) (send core.Send, links string) {
	return core.Send{At: bigEndian(entry[:6]), ID: uint32(bigEndian(entry[7:11]))}, entry[singleSize:]
}

func bigEndian(s string) (n int64) {
	for i := range len(s) {
		n = n<<8 | int64(s[i])
	}
	return n
}
