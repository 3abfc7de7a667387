package store

import "slices"

// redisstore/lua/record.lua has the same functions, in the same order.

const (
	ExactMax    = 100 // a key merges nothing until it holds more sends than this
	MergeSlices = 60  // merged sends are at most a window's length over this apart
	MinCompact  = 64  // a shorter log is not worth compacting
)

// A Record is what one key holds.
type Record struct {
	Log         Log // never empty: see Start
	LockedUntil int64
	LockedBy    string // a rule's name

	// The longest retention of any writer, since instances with other rules may share the key.
	Window int64
	Daily  bool

	compactAt int // the length of Log at which to compact it
}

// Start makes r the record of an unused key, and reuses its memory.
func (r *Record) Start(now int64) {
	*r = Record{Log: append(r.Log[:0], Entry{At: now - 1})}
}

// Empty reports whether the key can be deleted.
func (r *Record) Empty(now int64) bool {
	first, newest := r.Log[0], r.Log.newest()
	return newest.Sends == first.Sends && newest.Earned == first.Earned && r.LockedUntil <= now
}

// Expiry returns when the key no longer matters.
func (r *Record) Expiry(m Moment) int64 {
	newest := r.Log.newest().At
	expiry := max(r.LockedUntil, newest+r.Window)
	if r.Daily && newest >= m.DayStart {
		expiry = max(expiry, m.DayEnd)
	}
	return expiry
}

// Widen makes the key keep its sends for as long as c needs.
func (r *Record) Widen(c *Counter) {
	r.Window, r.Daily = max(r.Window, c.Window), r.Daily || c.Daily
}

// mergeable reports whether entry, which follows before, can be left out, so that
// its sends count at the later time next. total is the key's running total of sends.
func (r *Record) mergeable(c *Counter, m Moment, before, entry Entry, next, total int64) bool {
	if entry.Sends == before.Sends && entry.Earned == before.Earned {
		return true
	}
	first, newest := r.Log[0], r.Log.newest()
	small := total-first.Sends+newest.Earned-first.Earned <= ExactMax
	exact := entry.Sends > before.Sends && total-entry.Sends < int64(c.Exact)
	acrossMidnight := before.At < m.DayStart && next >= m.DayStart
	if small || exact || acrossMidnight {
		return false
	}

	// The shortest window that counts them at next must count them already.
	shortest, _ := slices.BinarySearch(c.Windows, m.Now-next+1)
	if shortest < len(c.Windows) {
		window := c.Windows[shortest]
		return before.At >= m.cutoff(window) && (next-before.At)*MergeSlices <= window
	}
	kept := r.Window
	if r.Daily {
		kept = max(kept, m.DayEnd-m.DayStart)
	}
	return (next-before.At)*MergeSlices <= kept
}

// compact drops the entries that no longer matter, and merges those that it may.
// It runs when the log has grown by half, so a send pays for about three entries.
func (r *Record) compact(c *Counter, m Moment) {
	horizon := m.cutoff(r.Window)
	if r.Daily {
		horizon = min(horizon, m.cutoff(Midnight))
	}
	log := r.Log[r.Log.firstAfter(horizon)-1:]
	r.Log = log
	kept := append(make(Log, 0, len(log)*3/2), log[0])
	for i := 1; i < len(log); i++ {
		if i == len(log)-1 || !r.mergeable(c, m, kept.newest(), log[i], log[i+1].At, log.newest().Sends) {
			kept = append(kept, log[i])
		}
	}
	r.Log, r.compactAt = kept, len(kept)*3/2
}

// Count adds a send that was made at the given time. It counts as made no earlier
// than now and than the newest entry, so the log stays in order whatever clocks do.
func (r *Record) Count(c *Counter, m Moment, at int64) {
	last := len(r.Log) - 1
	newest := r.Log[last]
	added := Entry{max(at, m.Now, newest.At), newest.Sends + 1, newest.Earned}
	r.Log[0].At = min(r.Log[0].At, at-1)
	if last > 0 && (added.At == newest.At || r.mergeable(c, m, r.Log[last-1], newest, added.At, added.Sends)) {
		r.Log[last] = added
		return
	}
	r.Log = append(r.Log, added)
	if len(r.Log) >= max(MinCompact, r.compactAt) {
		r.compact(c, m)
	}
}

// Uncount takes out a send that was counted here at the given time, and adds
// earned to what has been earned.
func (r *Record) Uncount(at, earned int64) {
	if at <= r.Log[0].At {
		return // it has expired, or the key was reset
	}
	before := r.Log[r.Log.firstAfter(at-1)-1]
	for i := r.Log.firstBeyond(before.Sends); i < len(r.Log); i++ {
		r.Log[i].Sends--
		r.Log[i].Earned += earned
	}
}
