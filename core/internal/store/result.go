package store

import "slices"

// A Result is a store's answer to Take or Peek. It describes the keys as the
// call left them.
type Result struct {
	Allowed bool
	Now     int64  // on the store's clock
	Send    SendID // of an allowed Take

	// Usages has an element for each Limit.Index, and Locks one for each key.
	//
	// Take may leave a Usage zero if it cannot change the decision: that of another
	// scope with fewer sends than its Max, or of a shared budget that allowed. When
	// one key is flooded, a store may refuse by that key alone.
	Usages []Usage
	Locks  []Lock
}

// A Usage is where one limit stands.
type Usage struct {
	Used int
	Max  int // with the room that was earned; zero if the store did not say

	// FreesIn is the wait until a limit that is full, or is about to be, has room
	// and keeps it. For any other it is the wait until its oldest send expires.
	FreesIn int64

	// FullIn is set if the limit has room now, but loses it as earned room expires.
	FullIn int64
}

// Full reports whether the limit refuses.
func (u *Usage) Full() bool { return u.Max > 0 && u.Used >= u.Max }

// A Lock is a key's lock-out. The zero Lock is off.
type Lock struct {
	EndsIn  int64
	Rule    string
	Started bool // by this call
}

// Clear empties r for a call with the plan p, and reuses its memory.
func (r *Result) Clear(p *Plan) {
	r.Allowed, r.Now, r.Send = false, 0, SendID{}
	r.Usages = slices.Grow(r.Usages[:0], p.limits)[:p.limits]
	r.Locks = slices.Grow(r.Locks[:0], len(p.Counters))[:len(p.Counters)]
	clear(r.Usages)
	clear(r.Locks)
}

// Refuses reports whether key i is locked or has a full limit.
func (r *Result) Refuses(p *Plan, i int) bool {
	limits := p.Counters[i].Limits
	for j := range limits {
		if r.Usages[limits[j].Index].Full() {
			return true
		}
	}
	return r.Locks[i].EndsIn > 0
}

// AnyRefuses reports whether a key of Counters[from:to] refuses.
func (r *Result) AnyRefuses(p *Plan, from, to int) bool {
	for i := from; i < to; i++ {
		if r.Refuses(p, i) {
			return true
		}
	}
	return false
}

// Refusing returns the range of keys that decided a refusal: the number's own
// are judged first, and the others only if those allow.
func (r *Result) Refusing(p *Plan) (from, to int) {
	if r.AnyRefuses(p, 0, p.Own) {
		return 0, p.Own
	}
	return p.Own, len(p.Counters)
}

// LockIsDue reports whether a Take would now lock key i.
func (r *Result) LockIsDue(p *Plan, i int) bool {
	return r.Locks[i].EndsIn == 0 && r.Refuses(p, i) && !r.fullWithoutLockout(p, p.Counters[i].Scope)
}
