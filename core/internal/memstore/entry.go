package memstore

import (
	"slices"

	"github.com/smslimit/smslimit/core/internal/store"
)

// An entry is all that the store knows of one key.
type entry struct {
	store.Record
	expiry int64
	isBusy bool   // it lives in its shard's map of busy keys, and is not a spare
	sends  []send // oldest first; only a number's main key has them
}

// A send remembers the other keys that it was counted on.
type send struct {
	store.SendID
	links []link
}

type link struct {
	key        key
	unverified bool
	earns      int64 // what verifying the send adds to the key's earned sends
}

func linksOf(p *store.Plan, keys []key) []link {
	links := make([]link, len(keys)-1)
	for i := range links {
		counter := &p.Counters[i+1]
		links[i] = link{key: keys[i+1], unverified: counter.Unverified}
		if counter.Earns {
			links[i].earns = 1
		}
	}
	return links
}

// start makes e the entry of an unused key, and reuses its memory.
func (e *entry) start(now int64) {
	e.Start(now)
	e.expiry, e.sends = 0, e.sends[:0]
}

func (e *entry) cloneAsBusy() *entry {
	c := *e
	c.isBusy = true
	c.Log, c.sends = slices.Clone(e.Log), slices.Clone(e.sends)
	return &c
}

// remember adds a send, and forgets the oldest if it has expired or there are too many.
func (e *entry) remember(s send) {
	for len(e.sends) >= store.ExactMax || len(e.sends) > 0 && e.sends[0].At <= e.Log[0].At {
		e.sends = slices.Delete(e.sends, 0, 1)
	}
	e.sends = append(e.sends, s)
}

// latest returns the zero send if there is none.
func (e *entry) latest() send {
	if len(e.sends) == 0 {
		return send{}
	}
	return e.sends[len(e.sends)-1]
}

// remove takes out a send, if it is there, and returns its links.
func (e *entry) remove(id store.SendID) []link {
	i := slices.IndexFunc(e.sends, func(s send) bool { return s.SendID == id })
	if i < 0 {
		return nil
	}
	links := e.sends[i].links
	e.sends = slices.Delete(e.sends, i, i+1)
	e.Uncount(id.At, 0)
	return links
}

// verify unlinks the latest send from the keys of unverified sends, and returns
// it with those links.
func (e *entry) verify() send {
	latest := &e.sends[len(e.sends)-1]
	verified := send{SendID: latest.SendID}
	var kept []link
	for _, l := range latest.links {
		if l.unverified {
			verified.links = append(verified.links, l)
		} else {
			kept = append(kept, l)
		}
	}
	latest.links = kept
	return verified
}
