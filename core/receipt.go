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
	errWrongReceipt = errors.New("smslimit: the Receipt is damaged, or is for another number or limiter")
)

// A receipt names one send. As text it is 15 bytes in base64: the send's time (8)
// and ID (4), a byte for each flag, and a check byte. Receipts wait in users'
// queues during a deploy, so that form must stay readable.
type receipt struct {
	send     store.SendID
	owner    bool // counted on the owners' keys
	fallback bool // counted by the fallback store
}

const receiptBytes = 15

func (l *Limiter) writeReceipt(r receipt, number string) string {
	var b [receiptBytes]byte
	binary.BigEndian.PutUint64(b[0:], uint64(r.send.At))
	binary.BigEndian.PutUint32(b[8:], r.send.ID)
	if r.owner {
		b[12] = 1
	}
	if r.fallback {
		b[13] = 1
	}
	// One byte catches nearly every mix-up, and is too little to give the number away.
	b[14] = byte(xxhash.Sum64(b[:14]) ^ xxhash.Sum64String(number) ^ xxhash.Sum64String(l.options.Name))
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
		send:     store.SendID{At: int64(binary.BigEndian.Uint64(b[0:])), ID: binary.BigEndian.Uint32(b[8:])},
		owner:    b[12] == 1,
		fallback: b[13] == 1,
	}
	if l.writeReceipt(r, number) != text {
		return receipt{}, errWrongReceipt
	}
	return r, nil
}
