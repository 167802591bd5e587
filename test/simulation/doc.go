// Package simulation looks for two leaders. Its tests run client-go's elector, the bridge and the
// proof of exit against an in-memory API server and kubelet, on testing/synctest's clock.
//
// A seed fixes the fleet and its faults, but not client-go's own jitter, so a failure prints its
// whole trace. A short campaign runs by default; for a long one:
//
//	go test ./test/simulation -run Campaign -v -timeout 1h -schedules 10000
package simulation
