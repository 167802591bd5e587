package stretch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func (x *target) annotateWith(name string, at time.Time) {
	metav1.SetMetaDataAnnotation(&x.guard.ObjectMeta, name, at.Format(time.RFC3339))
}

func TestTheStatusNamesTheWindowThatItDescribes(t *testing.T) {
	x := newTarget(t, func(x *target) { x.spec().Pinned, x.spec().Method = false, v1alpha1.MethodNone })
	until := x.now.Add(time.Hour)
	x.annotateWith(v1alpha1.StretchUntilAnnotation, until)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedNotNeeded))
	x.Expect(x.status().Until.Time).To(BeTemporally("==", until))
	x.guard.Annotations = nil
	x.settle()
	x.Expect(x.status().Until.IsZero()).To(BeTrue())
}

func TestRelaxEndsAStretchOnceAndLaterTimeoutsStartAnother(t *testing.T) {
	x := newTarget(t, afterTimeouts).stretched()
	x.annotateWith(v1alpha1.RelaxAnnotation, x.now.Add(time.Second))
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce), "its time has not come")
	x.wait(time.Second)
	x.Expect(x.settle()).To(undo())
	x.rollOut(15 * time.Second)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedNotNeeded, "0 of the 3"))

	x.timeOut(3)
	x.stretched()
	x.wait(time.Hour)
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
}

func TestRelaxKeepsAStretchThatWasNeededSince(t *testing.T) {
	x := newTarget(t, afterTimeouts).stretched()
	x.annotateWith(v1alpha1.RelaxAnnotation, x.status().LastNeeded.Add(-time.Second))
	x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
}
