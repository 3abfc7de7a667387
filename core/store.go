package core

import (
	"context"
	"time"
)

// A Store keeps counts and locks. Applications only pass one to [New]; the
// types around it are for those who write one, and package storetest checks
// the result.
type Store interface {
	// Do carries out q.Op within q.Timeout, and keeps nothing of q but its
	// Counters. A failure may leave a count behind, but never loses one.
	Do(ctx context.Context, q *Query) error
}

// An Op is what a [Query] asks a [Store] for. The zero Op is OpTake.
type Op int

const (
	// OpTake judges the ByPhone keys and, if they allow, the others. It counts
	// the send on all keys or, starting any lock that is due, on none.
	OpTake Op = iota
	// OpPeek judges all keys and changes nothing.
	OpPeek
	// OpRefund takes q.Send off the number's key and, if it was there, off every
	// key that it was counted on.
	OpRefund
	// OpVerify takes the number's latest send off the Unverified keys, once.
	OpVerify
	// OpReset deletes the keys.
	OpReset
)

// A Query is one call to a [Store] and its answer. Times are Unix milliseconds
// on the store's clock. Only a Limiter makes one: the zero Query is not usable.
//
// Key i is named by Limiter, Counters[i].Series and Values[i]. The number's key
// comes first, and other ByPhone keys before the rest.
type Query struct {
	Op       Op
	Limiter  string
	Counters []Counter // shared between queries, and never changed
	Values   []string  // personal data: must not leave the process in clear
	Calendar *Calendar
	Timeout  time.Duration

	// Send is the answer to an allowed OpTake and the argument of OpRefund.
	Send Send

	// The store sets these for OpTake and OpPeek. States has one element per
	// key, as the operation left it. OpTake may leave the keys that are not
	// ByPhone empty, unless it was they that refused.
	Now     int64
	Allowed bool
	States  []State
}

// A Send identifies one counted send to a [Store]. The zero Send matches none.
type Send struct {
	At int64
	ID uint32
}

// A Counter tells a [Store] about the keys that count one series of sends. The
// zero Counter is for a number, and has no limits.
type Counter struct {
	Series     string
	Scope      Scope
	Unverified bool
	Limits     []Limit

	// A key keeps each send for at least Window and, if Daily, until midnight.
	Window time.Duration
	Daily  bool

	space uint64 // a hash of the limiter's name and Series, for the memory store
}

// A Limit is the part of a [Rule] that a [Store] enforces. The zero Limit is not valid.
type Limit struct {
	Name         string
	Max          int
	Per, Lockout time.Duration

	order int // among the limiter's rules, to break ties
}

// A State is what a key of a [Store] holds. The zero State is an unused key.
type State struct {
	Entries     []Entry // oldest first
	LockedUntil int64
	LockedBy    string // a rule's name
	LockStarted bool   // by this query

	window, expires int64
	daily           bool
}

// Set makes s a copy of from, reusing the memory of its entries. It clears
// LockStarted, which is true of one query only.
func (s *State) Set(from *State) {
	own := s.Entries[:0]
	own = append(own, from.Entries...)
	*s = *from
	s.Entries, s.LockStarted = own, false
}

// An Entry of a [State] is one send or, on a busy key, several that count as if
// all were made with the last. The zero Entry counts nothing.
type Entry struct {
	At    int64
	Sends int

	first  int64  // when the earliest of them was made
	id     uint32 // of a single send
	merged bool
	links  []link
}
