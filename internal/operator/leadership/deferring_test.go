package leadership

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

func TestJustAfterAnOutageOnlyTheFormerLeaderTakesTheLease(t *testing.T) {
	client, recovering := fake.NewClientset(), true
	replica := func(name string) *deferringLock {
		return &deferringLock{recovering: func() bool { return recovering }, Interface: &resourcelock.LeaseLock{
			Client: client.CoordinationV1(), LeaseMeta: metav1.ObjectMeta{Namespace: "ns", Name: "leaseguard"},
			LockConfig: resourcelock.ResourceLockConfig{Identity: name},
		}}
	}
	take := func(c *deferringLock) error {
		_, _, err := c.Get(t.Context())
		return errors.Join(err, c.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: c.Identity()}))
	}
	leader, standby := replica("leader"), replica("standby")
	if err := leader.Create(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "leader"}); err != nil {
		t.Fatal(err)
	}
	if err := take(standby); !errors.Is(err, errNotFirst) {
		t.Errorf("the standby got %v, want it to wait", err)
	}
	if err := take(leader); err != nil {
		t.Errorf("the former leader got %v", err)
	}
	standby.deferredSince = standby.deferredSince.Add(-maxDeferral)
	if err := take(standby); err != nil {
		t.Errorf("with outages that never end, the standby got %v", err)
	}
	if err := take(leader); !errors.Is(err, errNotFirst) {
		t.Errorf("the deposed leader got %v, want it to wait", err)
	}
	recovering = false
	if err := take(leader); err != nil {
		t.Errorf("later it got %v", err)
	}
}
