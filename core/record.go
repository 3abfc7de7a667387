package core

import (
	"slices"
	"time"
)

// This file is the memory store's half of a decision. Package redisstore has
// the same steps in Lua, and package storetest holds both to one model.

const (
	exactMax     = 100 // the largest Max counted exactly, and the entries a key holds before it merges any
	mergeSlices  = 60  // merged sends are at most this fraction of a window apart
	keptUnmerged = 16  // the newest sends keep their IDs, so that they can be refunded
)

// A link names another key that a send to the number was counted on.
type link struct {
	key        uint64
	unverified bool
}

// refusing reports whether s refuses a send, and whether a full limit without a
// lock-out is why.
func (s *State) refusing(c *Counter, m moment) (refuses, plainly bool) {
	for i := range c.Limits {
		if used, _ := s.usage(&c.Limits[i], m); used >= c.Limits[i].Max {
			if refuses = true; c.Limits[i].Lockout == 0 {
				return true, true
			}
		}
	}
	return refuses || s.LockedUntil > m.now, false
}

// lock starts the longest lock that the full limits call for, unless one is on.
func (s *State) lock(c *Counter, m moment) {
	if s.LockedUntil > m.now {
		return
	}
	for i := range c.Limits {
		limit := &c.Limits[i]
		used, freeAt := s.usage(limit, m)
		if until := max(freeAt, m.end(m.now, limit.Lockout)); used >= limit.Max && until > s.LockedUntil {
			s.LockedUntil, s.LockedBy, s.LockStarted = until, limit.Name, true
		}
	}
}

// widen makes s keep its sends for as long as c needs. It never narrows, since
// an instance with other rules may share the key.
func (s *State) widen(c *Counter) (changed bool) {
	changed = c.Window.Milliseconds() > s.window || c.Daily && !s.daily
	s.window, s.daily = max(s.window, c.Window.Milliseconds()), s.daily || c.Daily
	return changed
}

// extend moves the expiry past the lock and the newest send.
func (s *State) extend(m moment) {
	s.expires = max(s.expires, s.LockedUntil)
	if len(s.Entries) > 0 {
		newest := s.Entries[len(s.Entries)-1].At
		if s.expires = max(s.expires, newest+s.window); s.daily && newest >= m.dayStart {
			s.expires = max(s.expires, m.dayEnd)
		}
	}
}

// count adds a send, drops those that no longer matter and bounds the rest.
func (s *State) count(c *Counter, m moment, id uint32, links []link) {
	horizon, span := m.now-s.window, s.window
	if s.daily {
		horizon, span = min(horizon, m.dayStart-1), max(span, m.dayEnd-m.dayStart)
	}
	stale, place := 0, len(s.Entries)
	for stale < len(s.Entries) && s.Entries[stale].At <= horizon {
		stale++
	}
	for place > 0 && s.Entries[place-1].At > m.now { // the clock stepped back
		place--
	}
	s.Entries = slices.Insert(s.Entries, place, Entry{At: m.now, Sends: 1, first: m.now, id: id, links: links})
	if stale > 0 {
		s.Entries = slices.Delete(s.Entries, 0, stale)
	}
	if len(s.Entries) <= exactMax {
		return
	}
	for i := range len(s.Entries) - keptUnmerged - 1 {
		a, b := &s.Entries[i], &s.Entries[i+1]
		if first := min(a.first, b.first); (b.At-first)*mergeSlices <= span && c.tolerates(first, b.At, m) {
			*b = Entry{At: b.At, Sends: a.Sends + b.Sends, first: first, merged: true}
			s.Entries = slices.Delete(s.Entries, i, i+1)
			return
		}
	}
}

// tolerates reports whether every limit can count sends from first to last as
// if all were made at last.
func (c *Counter) tolerates(first, last int64, m moment) bool {
	for _, limit := range c.Limits {
		cutoff, per := m.cutoff(limit.Per), limit.Per
		if per == CalendarDay {
			per = time.Duration(m.dayEnd-m.dayStart) * time.Millisecond
		}
		if last > cutoff && (limit.Max <= exactMax || first <= cutoff || (last-first)*mergeSlices > per.Milliseconds()) {
			return false
		}
	}
	return true
}

// remove takes out the send if it still has its ID, and returns its links.
func (s *State) remove(send Send) (links []link, found bool) {
	i := slices.IndexFunc(s.Entries, func(e Entry) bool { return !e.merged && e.At == send.At && e.id == send.ID })
	if i < 0 {
		return nil, false
	}
	links = s.Entries[i].links
	s.Entries = slices.Delete(s.Entries, i, i+1)
	return links, true
}

// uncount takes out a send that is known to be counted here, merged or not.
func (s *State) uncount(send Send) {
	if _, found := s.remove(send); found {
		return
	}
	if i := slices.IndexFunc(s.Entries, func(e Entry) bool { return e.merged && e.first <= send.At && send.At <= e.At }); i >= 0 {
		if s.Entries[i].Sends--; s.Entries[i].Sends == 0 {
			s.Entries = slices.Delete(s.Entries, i, i+1)
		}
	}
}

// verify unlinks the newest send from the keys of unverified sends, and returns both.
func (s *State) verify() (send Send, unlinked []link) {
	if len(s.Entries) == 0 {
		return Send{}, nil
	}
	newest := &s.Entries[len(s.Entries)-1]
	var kept []link
	for _, l := range newest.links {
		if l.unverified {
			unlinked = append(unlinked, l)
		} else {
			kept = append(kept, l)
		}
	}
	newest.links = kept
	return Send{newest.At, newest.id}, unlinked
}
