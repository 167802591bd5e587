// Package simulation looks for two leaders. Its tests run the operator's repairs, the bridge and three kinds of elector
// against in-memory API servers, a control plane and kubelets, on testing/synctest's clock.
//
// A seed fixes the fleet and its faults, but not client-go's jitter or the order of goroutines, so a failure prints its
// whole trace. A short campaign runs by default, and `make simulate` runs a long one.
package simulation
