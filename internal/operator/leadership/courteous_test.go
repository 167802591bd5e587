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
	replica := func(name string) *courteous {
		return &courteous{recovering: func() bool { return recovering }, Interface: &resourcelock.LeaseLock{
			Client: client.CoordinationV1(), LeaseMeta: metav1.ObjectMeta{Namespace: "ns", Name: "seat"},
			LockConfig: resourcelock.ResourceLockConfig{Identity: name},
		}}
	}
	take := func(c *courteous) error {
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
	recovering = false
	if err := take(standby); err != nil {
		t.Errorf("later the standby got %v", err)
	}
}
