package simulation

import (
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	instanceCount = 2
	// tokenCache is how long an API server accepts a token without another look at its pod.
	tokenCache = 10 * time.Second
	// catchUp is the longest that an API server's pod cache stays behind after an outage.
	catchUp = time.Second
)

var errTokenRefused = apierrors.NewUnauthorized("the token's pod is gone")

// instance is one kube-apiserver process. All of them serve the same objects.
type instance struct {
	index int
	// removed is when its pod cache learns that each pod is gone. That cache stands still until staleUntil.
	removed    map[types.UID]time.Time
	staleUntil time.Time
	// checked is when it last found the pod of each token.
	checked map[types.UID]time.Time
}

func (w *world) addInstance() {
	i := &instance{index: len(w.instances), removed: map[types.UID]time.Time{}, checked: map[types.UID]time.Time{}}
	w.instances = append(w.instances, i)
	name := fmt.Sprint("apiserver-", i.index)
	lease := &coordinationv1.Lease{
		Namespace: metav1.NamespaceSystem, Name: name, Labels: map[string]string{"apiserver.kubernetes.io/identity": "kube-apiserver"},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &name, LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro())},
	}
	mustCreate(w.server.leases.collection, lease)
	w.spawn(func() {
		for pause := upTo(w.random, heartbeatInterval); w.sleep(pause); {
			if pause = syncInterval; w.reachesEtcd(i) {
				lease = w.server.leases.update(lease, func(lease *coordinationv1.Lease) { lease.Spec.RenewTime = new(metav1.NowMicro()) })
				pause = heartbeatInterval + upTo(w.random, heartbeatInterval/25)
			}
		}
	})
}

// reachesEtcd takes the other troubles for the network's, which an API server's own writes do not cross.
func (w *world) reachesEtcd(i *instance) bool {
	return !slices.ContainsFunc(w.troubles, func(t trouble) bool {
		return time.Now().Before(t.until) && (t.everywhere || t.instance == i) && (t.kind == stall || t.kind == unavailable)
	})
}

// disturbInstance strikes the last API server, and has the victim connected to that one.
func (w *world) disturbInstance(f fault, victim *pod) {
	i, until := w.instances[instanceCount-1], time.Now().Add(f.Length)
	victim.instance = i
	if kind, outage := map[faultKind]faultKind{freezeAPIServer: stall, loseEtcd: unavailable}[f.Kind]; outage {
		w.troubles = append(w.troubles, trouble{kind: kind, instance: i, until: until})
		until = until.Add(upTo(w.random, catchUp))
	}
	i.staleUntil = later(i.staleUntil, until)
}

func (w *world) revokeToken(pod types.UID) {
	for _, i := range w.instances {
		i.removed[pod] = later(time.Now(), i.staleUntil)
	}
}

func (s site) authenticates() bool {
	if s.pod == nil {
		return true
	}
	i, uid := s.pod.instance, s.pod.object.UID
	if time.Since(i.checked[uid]) <= tokenCache {
		return true
	}
	if removed, gone := i.removed[uid]; gone && !time.Now().Before(removed) {
		return false
	}
	i.checked[uid] = time.Now()
	return true
}
