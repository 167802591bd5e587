package simulation

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/lock"
	"leaseguard.io/leaseguard/internal/workload"
)

func anyExitIsProof(t lock.Tenure) (string, bool) {
	return "", slices.ContainsFunc(lock.ParseIdentity(t.Lock.Record.Holder).Pods(t.Pods), func(pod *corev1.Pod) bool {
		_, exited := workload.LastExit(pod, t.Container)
		return exited
	})
}

func missingPodIsProof(t lock.Tenure) (string, bool) {
	return "", t.Lock.Record.Holder != "" && len(lock.ParseIdentity(t.Lock.Record.Holder).Pods(t.Pods)) == 0
}

func bridgeIsOverlooked(t lock.Tenure) (string, bool) {
	t.Pods = slices.Clone(t.Pods)
	for i, pod := range t.Pods {
		t.Pods[i] = pod.DeepCopy()
		t.Pods[i].Spec.InitContainers = nil
	}
	return lock.ProveExit(t)
}

var weakenings = map[string]struct {
	weakness
	fleet  func(*fleet)
	faults []fault
}{
	"the bound is 20 s too late": {
		weakness{shortfall: 20 * time.Second}, func(*fleet) {},
		[]fault{{onset, cut, theLeader, 200 * time.Second}},
	},
	"any exit of the container is proof": {
		weakness{prove: anyExitIsProof}, func(f *fleet) { f.Bridged, f.Reused = false, true },
		[]fault{
			{onset, lagStatus, theLeader, 8 * time.Second}, {onset + time.Second, killController, theLeader, 0},
			{onset + 8*time.Second, cut, theLeader, time.Minute},
		},
	},
	"a missing pod is proof": {
		weakness{prove: missingPodIsProof}, func(*fleet) {},
		[]fault{{onset, cut, theLeader, time.Minute}, {onset + time.Second, forceDelete, theLeader, time.Minute}},
	},
	"a bridged identity that a restart reuses is released": {
		weakness{prove: bridgeIsOverlooked}, func(f *fleet) { f.Reused = true },
		[]fault{{onset, cut, theLeader, time.Minute}, {onset + 3*time.Second, killController, theLeader, 0}},
	},
}

func TestCheckerFailsWhenARuleIsWeakened(t *testing.T) {
	for name, weakening := range weakenings {
		t.Run(name, func(t *testing.T) {
			s := scenario(weakening.fleet, weakening.faults...)
			expectOneLeader(t, simulate(t, s, weakness{}))
			if result := simulate(t, s, weakening.weakness); len(result.overlaps) == 0 {
				t.Errorf("no overlap was found\n%s", result)
			}
		})
	}
}

// The seeded schedules know nothing of the weakness, so this shows that a clean campaign means something.
func TestCampaignFindsEachWeakenedRule(t *testing.T) {
	for name, weakening := range weakenings {
		t.Run(name, func(t *testing.T) {
			const enough = 2000
			if *schedules < enough {
				t.Skipf("needs -schedules of %d or more", enough)
			}
			for seed := range uint64(enough) {
				if len(simulate(t, seeded(*firstSeed+seed), weakening.weakness).overlaps) > 0 {
					t.Logf("two leaders in schedule %d", seed+1)
					return
				}
			}
			t.Error("no overlap was found")
		})
	}
}
