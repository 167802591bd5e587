package stretch

import (
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const nextImage = "example.com/app:2.0.0"

// logged is a controller that only its log shows to wait the recorded duration.
func logged(x *target) {
	unprofiled(x)
	x.timeOut(1)
	x.input.Losses[len(x.input.Losses)-1].HonorsRecordImage = x.container().Image
}

func forgetLosses(x *target) { x.input.Losses, x.input.Timeouts = nil, nil }

func bridged(x *target) { x.spec().Method = v1alpha1.MethodBridge }

func loneStatefulSet(x *target) {
	x.workload = workload.FromStatefulSet(&appsv1.StatefulSet{ObjectMeta: x.guard.ObjectMeta, Spec: appsv1.StatefulSetSpec{Template: x.workload.Template}})
}

func recreate(x *target) {
	x.workload = workload.FromDeployment(&appsv1.Deployment{ObjectMeta: x.guard.ObjectMeta, Spec: appsv1.DeploymentSpec{
		Template: x.workload.Template, Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
	}})
}

func TestWhatALogShowedOutlastsItsLoss(t *testing.T) {
	x := newTarget(t, logged).stretched()
	forgetLosses(x)
	x.container().Args = append(x.container().Args, "--verbose")
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
	deleteGuard(x)
	x.Expect(x.settle()).To(undo())
}

func TestWhatALogShowedHoldsOnlyForItsImage(t *testing.T) {
	x := newTarget(t, logged).stretched()
	image(nextImage)(x)
	x.mark("")
	x.rollOut(15 * time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, nextImage, "HonorRecordedDuration"))

	x.input.Losses[0].HonorsRecordImage = nextImage
	x.Expect(x.settle()).To(label())
}

func TestNoBasisOutlivesItsStretch(t *testing.T) {
	for name, end := range map[string]func(*target){
		"undone": func(x *target) {
			x.spec().Pinned = false
			x.Expect(x.settle()).To(undo())
		},
		"removed by the owner": func(x *target) { x.mark("") },
		"its workload deleted": func(x *target) { x.mark(""); x.status().Phase, x.status().Written = "", nil },
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, logged).stretched()
			forgetLosses(x)
			end(x)
			x.rollOut(15 * time.Second)
			x.spec().Pinned = true
			x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "HonorRecordedDuration"))
			x.Expect(x.status().Basis).To(BeEmpty())
		})
	}
}

func TestOneReplicaIsABasisOnlyForABridgedStatefulSet(t *testing.T) {
	open := newTarget(t, unprofiled, loneStatefulSet, bridged).stretched()
	open.Expect(open.status().Basis).To(Equal(v1alpha1.BasisSinglePod))

	for name, edit := range map[string]func(*target){
		"Recreate":     recreate,
		"flags":        func(x *target) { x.spec().Method = v1alpha1.MethodSettings },
		"two replicas": func(x *target) { x.workload.Replicas = 2 },
		"scaling down": func(x *target) { x.addPod(true).DeletionTimestamp = new(metav1.NewTime(x.now)) },
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, unprofiled, loneStatefulSet, bridged, edit)
			x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "AcceptTwoLeaderRisk"))
		})
	}
}

func TestAStretchIsUndoneIfTheSettingThatIsNowWantedHasNoBasis(t *testing.T) {
	x := newTarget(t, unprofiled, loneStatefulSet, bridged).stretched()
	x.spec().Method = v1alpha1.MethodSettings
	x.Expect(x.settle()).To(undo())
}

func TestAGuardThatMayNotActReportsALapsedBasis(t *testing.T) {
	x := upgraded(t)
	x.guard.Spec.Mode, x.input.Frozen = v1alpha1.ModeObserve, "the guard only observes"
	x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "should be undone", nextImage, "137s", "only observes"))
	x.Expect(x.status()).To(And(HaveField("Basis", v1alpha1.BasisNone), HaveField("LoggedImages", BeEmpty())))

	x.input.Frozen = ""
	deleteGuard(x)
	x.undoInTwoRollouts()
}

func TestAStretchWaitsForThePodsOfAnEarlierImageToStop(t *testing.T) {
	x := newTarget(t, image(oldImage))
	old := x.addPod(true)
	image(honouringImage)(x)
	x.rollOut(15 * time.Second)
	old.DeletionTimestamp, x.pods = new(metav1.NewTime(x.now)), append(x.pods, old)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedWaiting, old.Name, oldImage))
	x.pods = x.pods[:1]
	x.Expect(x.settle()).To(label())
}

// stored puts the target in the state that a status in testdata describes.
func stored(file string) func(*target) {
	return func(x *target) {
		data, err := os.ReadFile("testdata/" + file)
		x.Expect(err).NotTo(HaveOccurred())
		x.Expect(yaml.UnmarshalStrict(data, x.status())).To(Succeed())
		x.workload.Generation = x.status().Written.Generation - 1
		x.mark(x.status().Setting)
		x.rollOut(137 * time.Second)
	}
}

func TestAStretchStoredByTheFirstReleaseStaysIfItHasABasis(t *testing.T) {
	for name, edits := range map[string][]func(*target){
		"a loss that names the image": {logged, stored("0.1.0-log-wording.yaml")},
		"a bridged StatefulSet":       {loneStatefulSet, bridged, stored("0.1.0-single-pod-bridge.yaml")},
		"Recreate, declared":          {recreate, declared, stored("0.1.0-single-pod.yaml")},
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, append([]func(*target){unprofiled}, edits...)...)
			before := x.status().DeepCopy()
			x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
			forgetLosses(x)
			x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
			x.Expect(x.status()).To(And(HaveField("Since", before.Since), HaveField("Setting", before.Setting),
				HaveField("Original", before.Original), HaveField("StallsSurvived", before.StallsSurvived)))
		})
	}
}

func TestAStretchStoredByTheFirstReleaseIsUndoneIfItHasNoBasis(t *testing.T) {
	for name, edits := range map[string][]func(*target){
		"no image on record":       {stored("0.1.0-log-wording.yaml")},
		"Recreate":                 {recreate, stored("0.1.0-single-pod.yaml")},
		"a StatefulSet with flags": {loneStatefulSet, stored("0.1.0-single-pod.yaml")},
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, append([]func(*target){unprofiled}, edits...)...)
			x.undoInTwoRollouts()
			x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, "HonorRecordedDuration"))
		})
	}
}
