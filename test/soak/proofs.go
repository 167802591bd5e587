package soak

import (
	"fmt"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// proofs names each kind of proof by a phrase of its action's message. The first that matches counts.
var proofs = []struct{ phrase, kind string }{
	{"is out of service", "node out of service"},
	{"has rebooted since", "node rebooted"},
	{"every node's kubelet has had", "every kubelet heard"},
	{"to stop its process", "its kubelet heard"},
	{"it has no owner", "no owner, and only younger candidates"},
	{"exited with code", "container exited"},
	{"by its kubelet", "pod stopped by its kubelet"},
	{"has Failed", "pod stopped by its kubelet"},
	{"has Succeeded", "pod stopped by its kubelet"},
}

// proofOf says what a delete or a release rested on. A message of an unknown kind stands for itself.
func proofOf(action v1alpha1.Action) (kind string, isRepair bool) {
	kind = action.Message
	for _, proof := range proofs {
		if strings.Contains(action.Message, proof.phrase) {
			kind = proof.kind
			break
		}
	}
	return fmt.Sprintf("%s: %s", action.Type, kind), action.Type == v1alpha1.ActionLockDeleted || action.Type == v1alpha1.ActionLeaseReleased
}
