package stretch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// restarted is a stretch whose pods were all made again while the webhook was down.
func restarted(t *testing.T, replicas int32, edits ...func(*target)) *target {
	x := newTarget(t, edits...).stretched()
	x.pods, x.workload.Replicas = nil, replicas
	for range replicas {
		x.addPod(false)
	}
	x.lead(x.pods[0], 15*time.Second)
	return x
}

func TestMissedPodsGoOneAtATimeAndTheLeaderLast(t *testing.T) {
	x := restarted(t, 3)
	leader := x.pods[0]
	for range 2 {
		x.Expect(x.settle().Steps).To(ContainElement(ReplaceMissed))
		x.wait(time.Hour)
		x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, "2 of its 3 pods"))
		replacement := x.addPod(true)
		unschedulable(replacement)
		x.wait(time.Hour)
		x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, replacement.Name, "to be scheduled"))
		x.Expect(x.pods).To(ContainElement(leader))
		x.start(replacement)
	}
	x.Expect(x.settle()).To(take(ReplaceMissed))
}

func TestTheLastHealthyPodIsNotReplaced(t *testing.T) {
	for name, edit := range map[string]func(*target){"a lone StatefulSet": loneStatefulSet, "Recreate": recreate} {
		t.Run(name, func(t *testing.T) {
			x := restarted(t, 1, edit)
			x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "app-2", "no other pod is ready", "kubectl delete pod -n ns app-2"))
			x.addPod(true)
			x.Expect(x.settle()).To(take(Reserve, ReplaceMissed))
		})
	}
	x := restarted(t, 2, daemonSet)
	loseNode(x.pods[1])
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "no other pod is ready"))
}

func TestALoneReplicaThatWasMissedIsReplacedWithASurge(t *testing.T) {
	x := restarted(t, 1)
	before := x.status().Setting
	x.Expect(x.settle()).To(label())
	x.Expect(x.workload.Template.Annotations).NotTo(ContainElement(before), "only a change to the template starts a rollout")
	x.Expect(x.pods).To(HaveLen(1))

	x.pods, x.workload.RollingOut = nil, false
	x.lead(x.addPod(false), 15*time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInProgress, "will be replaced"), "it backs off")
	x.wait(30 * time.Second)
	x.stretched()
}

func TestAPodStuckTerminatingDoesNotBlockAReplacement(t *testing.T) {
	x := newTarget(t).stretched()
	x.terminate(x.addPod(true))
	x.addPod(false)
	x.Expect(x.settle().Steps).To(BeEmpty())
	x.wait(2 * time.Minute)
	x.Expect(x.settle()).To(take(Reserve, ReplaceMissed))
}
