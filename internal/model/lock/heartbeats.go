package lock

import (
	"time"

	"leaseguard.io/leaseguard/internal/model/workload"
)

// MaxAPIServerGap is the longest that a healthy API server leaves between two renewals of its identity Lease, which are due every 10 s.
const MaxAPIServerGap = 12 * time.Second

// MaxKubeletGap is one and a half times a kubelet's interval. It renews its node's Lease four times in each leaseDuration, by default every 10 s.
func MaxKubeletGap(leaseDuration time.Duration) time.Duration {
	return max(15*time.Second, leaseDuration*3/8)
}

// Heartbeats is the latest unbroken series of a kubelet's or an API server's heartbeats, as seen on LeaseGuard's own clock.
type Heartbeats struct{ First, Last time.Time }

// Next adds a heartbeat. One that comes more than maxGap after the last starts a new series.
func (h Heartbeats) Next(now time.Time, maxGap time.Duration) Heartbeats {
	if now.Sub(h.Last) > maxGap {
		h.First = now
	}
	h.Last = now
	return h
}

// Kubelet is a node, and how long its kubelet has been heard without a break since a pod was found to be gone.
type Kubelet struct {
	workload.Node
	Heard time.Duration
}
