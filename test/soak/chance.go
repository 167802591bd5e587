package soak

import (
	"context"
	"math/rand/v2"
	"time"
)

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// sleep is the length of a fault, not a wait for something.
func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

func (r *run) faultLength(random *rand.Rand) time.Duration {
	return between(random, 3*time.Second, r.LongestFault)
}
