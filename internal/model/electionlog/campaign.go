package electionlog

import (
	"bytes"
	"io"
	"time"
)

// Campaign is how one process competed for one lock. Its times are the container runtime's stamps
// on lines in client-go's wording that name the lock in full, and are zero without such a line.
type Campaign struct {
	// Began is its first attempt, and Won its latest acquisition.
	Began, Won time.Time
	// Led and Lost also count other libraries' lines, and those that name no lock.
	Led, Lost bool
}

// ReadCampaign streams a log that has the runtime's timestamps. The lock is "namespace/name".
func ReadCampaign(r io.Reader, lock string) (campaign Campaign, err error) {
	log := reader{wanted: []lockName{lockFromKey(lock)}}
	summary, err := log.read(r, func(e *entry) {
		happened := log.observe(e)
		if happened.lock != log.wanted[0] || e.has(labelJavaLock) {
			return
		}
		stamp, _, _ := bytes.Cut(e.text, []byte(" "))
		switch at, err := time.Parse(time.RFC3339Nano, string(stamp)); {
		case err != nil:
		case happened.kind == attempting && campaign.Began.IsZero():
			campaign.Began = at
		case happened.kind == acquired && happened.has(saysAcquired):
			campaign.Won = at
		}
	})
	campaign.Led, campaign.Lost = summary.Acquired, summary.Lost
	return campaign, err
}
