package core

import (
	"sort"
	"sync/atomic"
	"time"
)

// A Calendar gives a [Store] the limiter's midnights. The zero Calendar is
// not usable: a [Query] carries the limiter's.
type Calendar struct {
	location *time.Location
	latest   atomic.Pointer[[2]int64]
}

// Day returns the midnights around now, in Unix milliseconds: start <= now < end.
func (c *Calendar) Day(now int64) (start, end int64) {
	if d := c.latest.Load(); d != nil && d[0] <= now && now < d[1] {
		return d[0], d[1]
	}
	// A search, since time.Date goes wrong where clocks skip or repeat midnight.
	const longestDay = 50 * 60 * 60 * 1000
	date := func(ms int64) int { return time.UnixMilli(ms).In(c.location).YearDay() }
	distance := func(direction int64) int64 {
		return int64(sort.Search(longestDay, func(ms int) bool { return date(now+direction*int64(ms)) != date(now) }))
	}
	start, end = now-distance(-1)+1, now+distance(1)
	c.latest.Store(&[2]int64{start, end})
	return start, end
}

// A moment is the time of a decision and the midnights around it.
type moment struct{ now, dayStart, dayEnd int64 }

func (c *Calendar) moment(now int64) moment {
	start, end := c.Day(now)
	return moment{now, start, end}
}

// cutoff returns the latest time at which a send no longer counts for per.
func (m moment) cutoff(per time.Duration) int64 {
	if per == CalendarDay {
		return m.dayStart - 1
	}
	return m.now - per.Milliseconds()
}

// end returns when a Per or Lockout that began at start is over.
func (m moment) end(start int64, d time.Duration) int64 {
	if d == CalendarDay || d == RestOfDay {
		return m.dayEnd
	}
	return start + d.Milliseconds()
}
