package redisstore

import (
	"encoding/binary"

	"github.com/smslimit/smslimit/core/internal/store"
)

// The values of keys, which docs/storage.md describes. Every later release must
// read them. The script writes them, in header.lua, format1.lua and format2.lua.
const (
	// The first byte.
	sliding1, daily1 = 0xA0, 0xA1
	sliding2, daily2 = 0xA2, 0xA3

	headerSize = 14 // without the name of a lock's rule
	maxTopByte = 63 // of a time, so that sums of times fit in 48 bits
	entrySize  = 14 // in format 2

	// The entries of format 1. The newest sends are never merged, so that they can be refunded.
	singleSize, mergedSize = 11, 15
	mergedMark             = 0xFF
	keptUnmerged           = 16
)

// decode1 reads a value of format 1 that the script has checked, into the memory of log.
func decode1(value string, log store.Log) store.Record {
	log = append(log, store.Entry{})
	if len(value) < headerSize {
		return store.Record{Log: log} // the key does not exist
	}
	nameEnd := min(len(value), headerSize+int(value[headerSize-1]))

	var total int64
	for rest := value[nameEnd:]; len(rest) >= singleSize; {
		sends, size := int64(1), singleSize+int(rest[6])*linkSize
		if rest[6] == mergedMark {
			sends, size = bigEndian(rest[7:11]), mergedSize
		}
		total += sends
		log = append(log, store.Entry{At: bigEndian(rest[:6]), Sends: total})
		rest = rest[min(size, len(rest)):]
	}
	return store.Record{Log: log, LockedUntil: bigEndian(value[7:13]), LockedBy: value[headerSize:nameEnd]}
}

func bigEndian(s string) (n int64) {
	for i := range len(s) {
		n = n<<8 | int64(s[i])
	}
	return n
}

// encodeSend tells the script which send is meant: its time in 6 bytes, and its ID in 4.
func encodeSend(send store.SendID) string {
	return string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(send.At))[2:], send.ID))
}
