package store

// redisstore/lua/judge.lua has the same functions, in the same order.

// Report fills in where key i stands.
func (r *Result) Report(p *Plan, i int, record *Record, m Moment) {
	limits := p.Counters[i].Limits
	for j := range limits {
		r.Usages[limits[j].Index] = record.Log.Usage(&limits[j], m)
	}
	if record.LockedUntil > m.Now {
		r.Locks[i] = Lock{EndsIn: record.LockedUntil - m.Now, Rule: record.LockedBy}
	}
}

// Judge reports every key, and whether all allow a send. It changes no record.
func (r *Result) Judge(p *Plan, records []*Record, m Moment) {
	r.Now, r.Allowed = m.Now, true
	for i, record := range records {
		r.Report(p, i, record, m)
		r.Allowed = r.Allowed && !r.Refuses(p, i)
	}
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
		usage := r.Usages[limit.Index]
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

// Refuse starts locks on the number's own keys or, if those allow, on the others.
func (r *Result) Refuse(p *Plan, records []*Record, m Moment) {
	from, to := r.Refusing(p)
	for i := from; i < to; i++ {
		r.startLock(p, i, records[i], m)
	}
}
