package core

import (
	"github.com/smslimit/smslimit/core/internal/memstore"
	"github.com/smslimit/smslimit/core/internal/store"
)

const defaultMaxKeys = 2_000_000

// A Store keeps counts and locks. Get one from [NewMemoryStore] or package
// redisstore, and pass it to [New].
type Store = store.Store

// NewMemoryStore returns a store for one process that holds up to maxKeys
// numbers and other keys; zero or less means 2,000,000. When full it fails
// requests that need a new key, and never forgets a live count. Expired keys
// are freed as requests come in.
func NewMemoryStore(maxKeys int) Store {
	if maxKeys <= 0 {
		maxKeys = defaultMaxKeys
	}
	return memstore.New(maxKeys)
}
