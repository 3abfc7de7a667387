package redisstore

import "github.com/smslimit/smslimit/core/internal/store"

// A request is one call of the limiter, with its keys named as in Redis. It holds
// none of the caller's strings, since a late reply may outlive the caller.
type request struct {
	plan   *plan
	number digest

	// The key of each counter, and after it its format 1 twin if it has one.
	keys  []string
	links string // from the main key to the others
}

func (s *redisStore) newRequest(k store.Keys) *request {
	r := &request{plan: s.plans.get(k.Plan)}
	r.keys = make([]string, 0, r.keyIndex(len(k.Plan.Counters)))
	if k.Plan.Own > 0 {
		r.number = s.digester.digest(store.MainSeries, k.Values[0])
	}
	links := make([]byte, 0, 8*linkSize)
	for i := range k.Plan.Counters {
		counter := &k.Plan.Counters[i]
		var d digest
		if !counter.Main {
			d = s.digester.digest(counter.Series, k.Values[i])
			links = appendLink(links, counter, d)
		}
		r.keys = append(r.keys, r.keyName(placeOf(counter), d))
		if hasTwin(counter) {
			r.keys = append(r.keys, r.keyName(twinKey, d))
		}
	}
	r.links = string(links)
	return r
}

func (r *request) keyName(p place, d digest) string {
	return keyName(p, r.plan.escapedName, r.number, d)
}

// keysOf returns the keys of Counters[from:to], with their twins.
func (r *request) keysOf(from, to int) []string {
	return r.keys[r.keyIndex(from):r.keyIndex(to)]
}

// key returns the key on which counter i counts.
func (r *request) key(i int) string { return r.keys[r.keyIndex(i)] }

func (r *request) keyIndex(counter int) int {
	index := counter
	for i := range counter {
		if hasTwin(&r.plan.Counters[i]) {
			index++
		}
	}
	return index
}
