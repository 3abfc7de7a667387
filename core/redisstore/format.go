package redisstore

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"slices"
	"strings"
	"sync"

	"github.com/smslimit/smslimit/core/internal/store"
)

// The stored formats, which docs/storage.md describes. Every later release must
// read them. This file names the keys, and lua/format.lua has their values.
const (
	prefix1, prefix2 = "sms:1:", "sms:2:"
	digestSize       = 12
	linkSize         = 1 + digestSize

	// The first byte of a value.
	sliding1, daily1 = 0xA0, 0xA1
	sliding2, daily2 = 0xA2, 0xA3

	// In format 1, this many of the newest sends keep their IDs, so that they can be refunded.
	keptUnmerged = 16
)

// A place is a form of key name.
type place int

const (
	mainKey       place = iota // sms:1:NAME:{NUMBER}
	ownersKey                  // sms:1:NAME:{NUMBER}:o
	unverifiedKey              // sms:1:NAME:{NUMBER}:u
	ownKey                     // sms:2:NAME:{NUMBER}:DIGEST
	otherKey                   // sms:2:{NAME}:DIGEST
	oldOtherKey                // sms:1:{NAME}:DIGEST, which only the last format wrote
)

func placeOf(c *store.Counter) place {
	switch {
	case c.Main && c.Owner:
		return ownersKey
	case c.Main:
		return mainKey
	case c.Scope != "":
		return otherKey
	case c.Series == " unverified":
		return unverifiedKey
	}
	return ownKey
}

// A digest stands for a series and a value.
type digest [digestSize]byte

// keyName takes the limiter's escaped name. The braces are a hash tag: on a
// cluster, a number's keys share one slot and a limiter's other keys another.
func keyName(p place, limiter string, number, d digest) string {
	b := make([]byte, 0, 96)
	text := func(s string) { b = append(b, s...) }
	base64 := func(d digest) { b = base64.RawURLEncoding.AppendEncode(b, d[:]) }

	if p == ownKey || p == otherKey {
		text(prefix2)
	} else {
		text(prefix1)
	}
	if p == otherKey || p == oldOtherKey {
		text("{" + limiter + "}:")
		base64(d)
		return string(b)
	}
	text(limiter + ":{")
	base64(number)
	switch p {
	case ownersKey:
		text("}:o")
	case unverifiedKey:
		text("}:u")
	case ownKey:
		text("}:")
		base64(d)
	default:
		text("}")
	}
	return string(b)
}

func hashTag(key string) string {
	return key[strings.IndexByte(key, '{')+1 : strings.IndexByte(key, '}')]
}

// routingKey is the same for all keys of one hash tag. As a script's first key, it
// keeps them on one shard even behind a proxy that knows nothing of hash tags.
func routingKey(key string) string {
	return prefix1 + key[len(prefix1):strings.IndexByte(key, '}')+1]
}

// A link, stored with a send on the main key, names another key that it was
// counted on. Its first byte is an index in linkKinds.
type linkKind struct {
	place    place
	onVerify action // empty if the key counts verified sends too
}

var linkKinds = []linkKind{
	{oldOtherKey, ""}, {oldOtherKey, uncount}, {unverifiedKey, uncount},
	{otherKey, ""}, {otherKey, uncount}, {otherKey, earn},
	{ownKey, ""}, {ownKey, uncount}, {ownKey, earn},
}

func appendLink(links []byte, c *store.Counter, d digest) []byte {
	kind := linkKind{place: placeOf(c)}
	switch {
	case c.Earns:
		kind.onVerify = earn
	case c.Unverified:
		kind.onVerify = uncount
	}
	return append(append(links, byte(slices.Index(linkKinds, kind))), d[:]...)
}

// encodeSend tells the script which send is meant: its time in 6 bytes, and its ID in 4.
func encodeSend(send store.SendID) string {
	return string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(send.At))[2:], send.ID))
}

// A digester hashes what is counted, so that no key holds a value in clear.
type digester struct{ hashers sync.Pool }

type hasher struct {
	hash.Hash
	buffer []byte
}

func newDigester(secret []byte) *digester {
	secret = slices.Clone(secret)
	return &digester{sync.Pool{New: func() any { return &hasher{Hash: hmac.New(sha256.New, secret)} }}}
}

func (d *digester) digest(series, value string) digest {
	h := d.hashers.Get().(*hasher)
	defer d.hashers.Put(h)
	h.Reset()
	h.buffer = append(append(append(h.buffer[:0], series...), 0), value...)
	h.Write(h.buffer)
	h.buffer = h.Sum(h.buffer[:0])
	return digest(h.buffer)
}
