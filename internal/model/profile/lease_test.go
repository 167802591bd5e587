package profile_test

import (
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/internal/model/profile"
)

func TestIsElection(t *testing.T) {
	ownedBy := func(apiVersion, kind string) metav1.ObjectMeta {
		return metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind}}}
	}
	for name, tt := range map[string]struct {
		meta metav1.ObjectMeta
		want bool
	}{
		"a controller's":             {metav1.ObjectMeta{Namespace: "kube-system", Name: "kube-scheduler"}, true},
		"of another group's Cluster": {ownedBy("cluster.x-k8s.io/v1beta2", "Cluster"), true},
		"a node's":                   {metav1.ObjectMeta{Namespace: "kube-node-lease", Name: "worker-1"}, false},
		"an API server's":            {metav1.ObjectMeta{Labels: map[string]string{"apiserver.kubernetes.io/identity": "kube-apiserver"}}, false},
		"a heartbeat":                {metav1.ObjectMeta{Name: "kyverno-health"}, false},
		"a PostgreSQL primary's":     {ownedBy("postgresql.cnpg.io/v1", "Cluster"), false},
		"a Longhorn share's":         {ownedBy("longhorn.io/v1beta2", "ShareManager"), false},
	} {
		if got := profile.IsElection(&coordinationv1.Lease{ObjectMeta: tt.meta}); got != tt.want {
			t.Errorf("%s: IsElection = %t", name, got)
		}
	}
}
