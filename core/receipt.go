package core

import (
	"encoding/base64"
	"encoding/binary"
	"errors"

	"github.com/cespare/xxhash/v2"

	"github.com/smslimit/smslimit/core/internal/store"
)

var (
	errNoSend       = errors.New("smslimit: Refund needs the Phone and the Receipt of an allowed Decision")
	errWrongReceipt = errors.New("smslimit: the Receipt is not one, or is for another number or limiter")
)

// A receipt names one send. As text it is 12 bytes in base64: the send's time (6),
// flags (1), a check (1) and the send's ID (4). Receipts wait in users' queues
// during a deploy, so that form must stay readable.
type receipt struct {
	send     store.SendID
	owner    bool // counted on the owners' keys
	fallback bool // counted by the fallback store
}

const (
	receiptBytes = 12
	ownerFlag    = 1
	fallbackFlag = 2
)

func (l *Limiter) writeReceipt(r receipt, number string) string {
	var flags uint64
	if r.owner {
		flags |= ownerFlag
	}
	if r.fallback {
		flags |= fallbackFlag
	}
	// One byte catches nearly every mix-up, and is too little to give the number away.
	check := byte(xxhash.Sum64String(number) ^ xxhash.Sum64String(l.options.Name))

	var b [receiptBytes]byte
	binary.BigEndian.PutUint64(b[:8], uint64(r.send.At)<<16|flags<<8|uint64(check))
	binary.BigEndian.PutUint32(b[8:], r.send.ID)
	return base64.RawURLEncoding.EncodeToString(b[:])
}

func (l *Limiter) readReceipt(text, number string) (receipt, error) {
	if text == "" {
		return receipt{}, errNoSend
	}
	b, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(b) != receiptBytes {
		return receipt{}, errWrongReceipt
	}
	r := receipt{
		send:     store.SendID{At: int64(binary.BigEndian.Uint64(b[:8]) >> 16), ID: binary.BigEndian.Uint32(b[8:])},
		owner:    b[6]&ownerFlag != 0,
		fallback: b[6]&fallbackFlag != 0,
	}
	if l.writeReceipt(r, number) != text {
		return receipt{}, errWrongReceipt
	}
	return r, nil
}
