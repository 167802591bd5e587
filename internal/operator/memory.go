package operator

import (
	"os"
	"runtime"
	"runtime/debug"
)

// gcPercent trades a little CPU, of which a guard uses next to none, for less headroom above the live heap.
const gcPercent = 35

// PreferSmallHeap tunes the Go runtime of a process that is nothing but the operator. GOGC overrides it.
func PreferSmallHeap() {
	runtime.MemProfileRate = 0
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
