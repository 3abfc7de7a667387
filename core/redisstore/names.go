package redisstore

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"slices"
	"strings"
	"sync"

	"github.com/smslimit/smslimit/core"
	"github.com/smslimit/smslimit/core/internal/store"
)

// The names of keys, which docs/storage.md describes. Every later release must find them.
const (
	prefix1, prefix2 = "sms:1:", "sms:2:"
	digestSize       = 12
	linkSize         = 1 + digestSize
)

// A place is a form of key name.
type place int

const (
	mainKey       place = iota // sms:1:NAME:{NUMBER}
	ownersKey                  // sms:1:NAME:{NUMBER}:o
	unverifiedKey              // sms:1:NAME:{NUMBER}:u
	ownKey                     // sms:2:NAME:{NUMBER}:DIGEST
	otherKey                   // sms:2:{NAME}:DIGEST
	twinKey                    // sms:1:{NAME}:DIGEST, the format 1 twin of an otherKey
)

// format returns the stored format of the keys in p.
func (p place) format() int {
	if p == ownKey || p == otherKey {
		return 2
	}
	return 1
}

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

// hasTwin reports whether format 1 may hold sends of c too. It had no purposes and no networks.
func hasTwin(c *store.Counter) bool {
	return placeOf(c) == otherKey && c.Purpose == "" && c.Scope != string(core.ByNetwork)
}

// A digest stands for a series and a value.
type digest [digestSize]byte

// keyName takes the limiter's escaped name. The braces are a hash tag: on a
// cluster, a number's keys share one slot and a limiter's other keys another.
func keyName(p place, limiter string, number, d digest) string {
	b := make([]byte, 0, 96)
	text := func(s string) { b = append(b, s...) }
	base64 := func(d digest) { b = base64.RawURLEncoding.AppendEncode(b, d[:]) }

	if p.format() == 2 {
		text(prefix2)
	} else {
		text(prefix1)
	}
	if p == otherKey || p == twinKey {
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
	{twinKey, ""}, {twinKey, uncount}, {unverifiedKey, uncount},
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
