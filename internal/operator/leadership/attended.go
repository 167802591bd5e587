package leadership

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
)

// LastAttended is when the Lease had last been renewed as this process first read it. It is zero if there was none.
func (e *Elector) LastAttended() time.Time { return ptr.Deref(e.attended.Load(), time.Time{}) }

// firstRead is a lock that remembers the time of renewal that it first read.
type firstRead struct {
	resourcelock.Interface
	renewed *atomic.Pointer[time.Time]
}

func (f firstRead) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := f.Interface.Get(ctx)
	if err == nil {
		f.renewed.CompareAndSwap(nil, new(record.RenewTime.Time))
	} else if apierrors.IsNotFound(err) {
		f.renewed.CompareAndSwap(nil, &time.Time{})
	}
	return record, raw, err
}
