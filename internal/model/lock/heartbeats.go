package lock

import (
	"time"

	"leaseguard.io/leaseguard/internal/model/workload"
)

// maxHeartbeatGap is one and a half times the kubelet's default interval.
const maxHeartbeatGap = 15 * time.Second

// Heartbeats is a kubelet's latest unbroken series of heartbeats, as seen on LeaseGuard's own clock.
type Heartbeats struct{ First, Last time.Time }

// Next adds a heartbeat. The kubelet renews its node's Lease four times in each leaseDuration.
func (h Heartbeats) Next(now time.Time, leaseDuration time.Duration) Heartbeats {
	if now.Sub(h.Last) > max(maxHeartbeatGap, leaseDuration*3/8) {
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
