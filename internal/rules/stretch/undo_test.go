package stretch

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

const ingressImage = "registry.k8s.io/ingress-nginx/controller"

func oneKnob(x *target) { image(ingressImage + ":v1.12.0")(x) }

func restore(x *target) { x.guard.Status = v1alpha1.LeaseGuardStatus{}; forgetLosses(x) }

func TestAStretchIsUndoneAfterARestoreWithoutStatus(t *testing.T) {
	for name, edits := range map[string][]func(*target){
		"flags":      {logged},
		"the bridge": {logged, bridged},
		"variables":  {logged, variables},
		"one knob":   {oneKnob},
	} {
		for ending, end := range map[string]func(*target){"relaxing": func(x *target) { x.spec().Pinned = false; x.settle(); x.wait(8 * day) }, "deleting": deleteGuard} {
			t.Run(name+", "+ending, func(t *testing.T) {
				x := newTarget(t, edits...).stretched()
				x.container().Image, _, _ = strings.Cut(x.container().Image, ":")
				x.container().Image += "@sha256:0123"
				restore(x)
				end(x)
				for range 3 {
					x.settle()
					x.rollOut(15 * time.Second)
				}
				x.Expect(x.settle()).To(say(v1alpha1.StretchedNotNeeded))
				x.Expect(x.workload.Template.Labels).To(BeEmpty())
			})
		}
	}
}

func TestTheBridgeIsTheInterimWhereOneKnobSetsAllTimings(t *testing.T) {
	x := newTarget(t, oneKnob).stretched()
	image(ingressImage + "@sha256:0123")(x)
	x.Expect(x.undoInTwoRollouts().Containers).To(HaveExactElements(ContainerSetting{Name: "manager", LeaseSeconds: interimBridgeSeconds, Bridged: []string{"ns/lock"}}))
}

func TestTheBridgeIsTheInterimWhereTheNewImageRefusesTheLeaseFlag(t *testing.T) {
	x := upgraded(t)
	x.settle()
	x.crash(x.addPod(true))
	interim := x.undoInTwoRollouts()
	x.Expect(interim.Containers).To(HaveExactElements(And(HaveField("Knobs", BeEmpty()), HaveField("Bridged", ConsistOf("ns/lock")))))
}

func TestWithoutAWebhookARolloutThatMixesNoPodsUndoesAStretch(t *testing.T) {
	for name, edit := range map[string]func(*target){"a lone StatefulSet": loneStatefulSet, "Recreate": recreate} {
		t.Run(name, func(t *testing.T) {
			x := upgraded(t, edit)
			x.options.NoWebhook = true
			x.Expect(x.settle()).To(undo())
		})
	}
}

func TestAnAnnotationEditedByHandIsNotAdopted(t *testing.T) {
	for name, edit := range map[string]*strings.Replacer{
		"a long lease":       strings.NewReplacer("137", "3000"),
		"an unsafe deadline": strings.NewReplacer("65", "130"),
	} {
		edited := func(t *testing.T) (x *target, own string) {
			x = newTarget(t, declared, variables).stretched()
			own = x.status().Setting
			x.mark(edit.Replace(own))
			x.rollOut(3000 * time.Second)
			return x, own
		}
		t.Run(name+" is set back", func(t *testing.T) {
			x, own := edited(t)
			x.input.Frozen = "the guard is paused"
			x.Expect(x.settle()).To(say(v1alpha1.StretchedBlocked, v1alpha1.StretchAnnotation, "paused"))
			x.input.Frozen = ""
			x.Expect(x.settle()).To(label())
			x.Expect(x.workload.Template.Annotations).To(ContainElement(own))
			x.spec().Pinned = false
			x.Expect(x.settle()).To(undo(), "the edit is no evidence that a stretch is needed")
		})
		t.Run(name+" is removed if the original timings are not known", func(t *testing.T) {
			x, _ := edited(t)
			restore(x)
			x.Expect(x.settle()).To(undo())
		})
	}
}

func TestAnEditThatCrashesThePodsDoesNotRejectTheGuardsOwnSetting(t *testing.T) {
	x := newTarget(t).stretched()
	x.mark(strings.Replace(x.status().Setting, "107", "3000", 1))
	x.input.Frozen = "the guard is paused"
	x.settle()
	x.crash(x.addPod(true))
	x.pods, x.input.Frozen = x.pods[1:], ""
	x.Expect(x.settle()).To(rollBack())
	x.rollOut(15 * time.Second)
	x.stretched()
}
