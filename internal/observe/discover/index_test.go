package discover

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func TestHolderIsMatchedToTheWorkloadsWhosePodItMayName(t *testing.T) {
	long := strings.Repeat("a", 70)
	var workloads []*workload.Workload
	for name, kind := range map[string]v1alpha1.TargetKind{
		"cert-manager": v1alpha1.KindDeployment, "manager": v1alpha1.KindDeployment, "cert": v1alpha1.KindDeployment, long: v1alpha1.KindDeployment,
		"ako": v1alpha1.KindStatefulSet, "agent": v1alpha1.KindDaemonSet, "scheduler-node1": v1alpha1.KindPod,
	} {
		workloads = append(workloads, &workload.Workload{Ref: v1alpha1.TargetReference{Kind: kind, Name: name}})
	}
	index := indexNames(workloads)
	for holder, want := range map[string]string{
		"cert-manager-5d8f7c9b64-x7k2p_0b9f6a52-1c3d-4e5f-8a7b-9c0d1e2f3a4b": "cert-manager",
		"cert-manager-5d8f7c9b64-x7k2p-external-controller":                  "cert-manager",
		"team/manager-5d8f7c9b64-x7k2p:8080":                                 "manager",
		long[:generatedPrefix] + "x7k2p":                                     long,
		"ako-0":                                                              "ako",
		"agent-x7k2p":                                                        "agent",
		"scheduler-node1":                                                    "scheduler-node1",
		"manager-of-other-things":                                            "",
		"manager-5d8f7c9b64-x7k2pp":                                          "",
		"other-ako-0":                                                        "",
		"":                                                                   "",
	} {
		var names []string
		for _, w := range index.mayHold(lock.Lock{Record: lock.Record{Holder: holder}}) {
			names = append(names, w.Ref.Name)
		}
		NewWithT(t).Expect(strings.Join(names, " ")).To(Equal(want), holder)
	}
}
