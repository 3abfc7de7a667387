package store

// redisstore/lua/judge.lua has the same functions, in the same order.

// isFull needs no search while the whole log holds too few sends, as it mostly does.
func (log Log) isFull(l *Limit, m Moment) bool {
	held, _ := log.between(0, len(log)-1)
	if held < int64(l.Max) {
		return false
	}
	used, allowed := log.tally(l, log.firstAfter(m.cutoff(l.Per)))
	return used >= allowed
}

// Refuses reports whether the key is locked or has a full limit.
func (r *Record) Refuses(c *Counter, m Moment) bool {
	for i := range c.Limits {
		if r.Log.isFull(&c.Limits[i], m) {
			return true
		}
	}
	return r.LockedUntil > m.Now
}

// Report fills in where key i stands.
func (r *Result) Report(p *Plan, i int, record *Record, m Moment) {
	limits := p.Counters[i].Limits
	for j := range limits {
		used, allowed, freesIn, fullIn := record.Log.usage(&limits[j], m)
		r.Usages[limits[j].Index] = Usage{Used: int(used), Max: int(allowed), FreesIn: freesIn, FullIn: fullIn}
	}
	if record.LockedUntil > m.Now {
		r.Locks[i] = Lock{EndsIn: record.LockedUntil - m.Now, Rule: record.LockedBy}
	}
}

// ReportFirstSend is Report for a main key that holds only the send just made.
func (r *Result) ReportFirstSend(p *Plan, m Moment) {
	limits := p.Counters[0].Limits
	for j := range limits {
		l := &limits[j]
		r.Usages[l.Index] = Usage{Used: 1, Max: l.Max, FreesIn: m.ending(m.Now, l.Per) - m.Now}
	}
}

// Judge reports whether all keys allow a send.
func Judge(p *Plan, records []*Record, m Moment) bool {
	for i, record := range records {
		if record.Refuses(&p.Counters[i], m) {
			return false
		}
	}
	return true
}

// fullWithoutLockout reports whether a limit of scope that has no lock-out is full.
func (r *Result) fullWithoutLockout(p *Plan, scope string) bool {
	for i := range p.Counters {
		for _, limit := range p.Counters[i].Limits {
			if p.Counters[i].Scope == scope && limit.Lockout == 0 && r.Usages[limit.Index].Full() {
				return true
			}
		}
	}
	return false
}

// startLock gives key i the longest lock that its full limits call for. A double
// tap, which a limit without a lock-out refuses too, locks nobody, and a lock that
// is on never grows.
func (r *Result) startLock(p *Plan, i int, record *Record, m Moment) {
	if r.Locks[i].EndsIn > 0 {
		return
	}
	counter := &p.Counters[i]
	for j := range counter.Limits {
		limit := &counter.Limits[j]
		usage := &r.Usages[limit.Index]
		if limit.Lockout == 0 || !usage.Full() || r.fullWithoutLockout(p, counter.Scope) {
			continue
		}
		endsIn := max(usage.FreesIn, m.ending(m.Now, limit.Lockout)-m.Now)
		if endsIn > r.Locks[i].EndsIn {
			r.Locks[i] = Lock{EndsIn: endsIn, Rule: limit.Name, Started: true}
			record.LockedUntil, record.LockedBy = m.Now+endsIn, limit.Name
		}
	}
}

// Refuse reports every key. It starts locks on the number's own or, if those allow, on the others.
func (r *Result) Refuse(p *Plan, records []*Record, m Moment) {
	for i, record := range records {
		r.Report(p, i, record, m)
	}
	from, to := r.Refusing(p)
	for i := from; i < to; i++ {
		r.startLock(p, i, records[i], m)
	}
}
