package ledger

import "time"

// Cover is how long after the last confirmed write the ledger goes on answering for the API server: at least, and at most.
// Asked is the controller's own lease duration.
func Cover(recorded, asked time.Duration) (least, most time.Duration) {
	most = max(0, confirmation{recorded: recorded}.bound(asked).Sub(time.Time{}))
	return max(0, most-maxPatience), most
}
