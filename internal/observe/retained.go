package observe

import (
	"context"
	"sync"
)

// retained keeps watches and fetches alive for as long as each pass over a guard asks for them.
type retained struct {
	life context.Context //nolint:containedctx // Entries outlive the pass that starts them.

	mu      sync.Mutex
	entries map[any]*entry
}

type entry struct {
	value any
	stop  context.CancelFunc
	used  bool
}

func newRetained(life context.Context) *retained {
	return &retained{life: life, entries: map[any]*entry{}}
}

// typedKey keeps entries of different types apart.
type typedKey[K comparable, V any] struct{ key K }

// retain returns the entry for key, starting it if need be.
func retain[K comparable, V any](r *retained, key K, start func(life context.Context) V) V {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, found := r.entries[typedKey[K, V]{key}]
	if !found {
		life, stop := context.WithCancel(r.life)
		e = &entry{value: start(life), stop: stop}
		r.entries[typedKey[K, V]{key}] = e
	}
	e.used = true
	value, _ := e.value.(V)
	return value
}

func (r *retained) sweep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, e := range r.entries {
		if !e.used {
			e.stop()
			delete(r.entries, key)
		}
		e.used = false
	}
}
