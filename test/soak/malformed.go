package soak

import (
	"context"
	"math"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// scribble writes a run of records that no elector would. None proves anybody dead, so LeaseGuard must leave them all alone.
func (r *run) scribble(ctx context.Context, v victim) error {
	holders := []string{"", "_", strings.Repeat("é\x00\n", 20_000), "\x1b[2J%s%n{{.}}", r.witness.Latest(v.lock()).Pod}
	at := func(year int) *metav1.MicroTime {
		return new(metav1.NewMicroTime(time.Date(year, 12, 31, 23, 59, 59, 0, time.UTC)))
	}
	times := []*metav1.MicroTime{nil, at(1), at(1969), at(9999), new(metav1.NowMicro())}
	annotations := []string{
		"", "{", "null", "[]", `{"holderIdentity": 7}`, `{"holderIdentity": "x", "leaseDurationSeconds": -5, "leaderTransitions": -1}`,
		`{"holderIdentity": "y", "leaseDurationSeconds": 9223372036854775807, "leaderTransitions": 9223372036854775807}`,
		`{"holderIdentity": "z", "leaseDurationSeconds": 1, "acquireTime": "9999-12-31T23:59:59-23:00", "renewTime": "0000-01-01T00:00:00Z"}`,
	}
	meta := metav1.ObjectMeta{Namespace: v.Namespace, Name: scribbledLock}
	for range 5 {
		lease, configMap := &coordinationv1.Lease{ObjectMeta: meta}, &corev1.ConfigMap{ObjectMeta: meta}
		if _, err := controllerutil.CreateOrUpdate(ctx, r.client, lease, func() error {
			lease.Spec = coordinationv1.LeaseSpec{
				HolderIdentity: new(pick(v.random, holders...)), AcquireTime: pick(v.random, times...), RenewTime: pick(v.random, times...),
				LeaseDurationSeconds: pick(v.random, nil, new(int32(1)), new(int32(math.MaxInt32))),
				LeaseTransitions:     pick(v.random, nil, new(int32(math.MaxInt32))),
			}
			return nil
		}); err != nil {
			return err
		}
		if _, err := controllerutil.CreateOrUpdate(ctx, r.client, configMap, func() error {
			configMap.Annotations = map[string]string{resourcelock.LeaderElectionRecordAnnotationKey: pick(v.random, annotations...)}
			return nil
		}); err != nil {
			return err
		}
		sleep(ctx, between(v.random, 0, time.Second))
	}
	return nil
}
