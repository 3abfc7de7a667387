package memstore

import (
	"slices"
	"sync"
	"time"

	"github.com/smslimit/smslimit/core/internal/store"
)

// A transaction holds the keys of one decision, with their shards locked.
type transaction struct {
	store  *Store
	moment store.Moment

	keys    []key
	entries []*entry
	records []*store.Record // of entries, as package store takes them
	newKeys int64

	locked []int   // indexes of shards
	spares []entry // for keys that have no entry of their own
}

// Pooled, so that a decision need not allocate.
var transactions = sync.Pool{New: func() any { return new(transaction) }}

func (s *Store) begin(k store.Keys) *transaction {
	t := transactions.Get().(*transaction)
	t.store, t.newKeys = s, 0
	t.keys, t.locked, t.entries, t.records = t.keys[:0], t.locked[:0], t.entries[:0], t.records[:0]
	for len(t.spares) < len(k.Values) {
		t.spares = append(t.spares, entry{})
	}

	for i := range k.Values {
		t.keys = append(t.keys, s.key(k, i))
		t.locked = append(t.locked, s.shardIndex(t.keys[i]))
	}
	slices.Sort(t.locked) // one order for all, so no deadlock
	t.locked = slices.Compact(t.locked)
	for _, i := range t.locked {
		s.shards[i].Lock()
	}

	// Read under the locks, so that time runs in the order of decisions.
	now := time.Now().UnixMilli()
	t.moment = k.Plan.Calendar.Moment(now)
	for _, i := range t.locked {
		if sh := &s.shards[i]; sh.sweepIsDue(now) {
			s.keys.Add(-sh.sweep(now))
		}
	}
	for i, key := range t.keys {
		e, found := s.shard(key).load(key, &t.spares[i], now)
		t.entries, t.records = append(t.entries, e), append(t.records, &e.Record)
		if !found {
			t.newKeys++
		}
	}
	return t
}

// save stores key i, and keeps it for as long as it matters.
func (t *transaction) save(i int) {
	e := t.entries[i]
	e.expiry = max(e.expiry, e.Expiry(t.moment))
	t.store.shard(t.keys[i]).save(t.keys[i], e)
}

// saveRefusal stores new locks, and the longer retention of rules that have changed.
func (t *transaction) saveRefusal(p *store.Plan, result *store.Result) {
	for i, e := range t.entries {
		window, daily := e.Window, e.Daily
		e.Widen(&p.Counters[i])
		widened := e.Window != window || e.Daily != daily
		if result.Locks[i].Started || widened && !e.Empty(t.moment.Now) {
			t.save(i)
		}
	}
}

func (t *transaction) end() {
	for _, i := range t.locked {
		t.store.shards[i].Unlock()
	}
	transactions.Put(t)
}
