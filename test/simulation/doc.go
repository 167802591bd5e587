// Package simulation looks for two leaders. Its tests run client-go's elector, the bridge and the
// proof of exit against an in-memory API server and kubelet, on testing/synctest's clock.
//
// A seed fixes the fleet and its faults, but not client-go's own jitter, so a failure prints its
// whole trace. A short campaign runs by default, and `make simulate` runs a long one.
package simulation
