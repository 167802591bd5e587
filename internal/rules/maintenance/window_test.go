package maintenance

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

var start = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func apply(guard *v1alpha1.LeaseGuard, change Change) {
	for name, value := range change {
		if value == nil {
			delete(guard.Annotations, name)
		} else {
			metav1.SetMetaDataAnnotation(&guard.ObjectMeta, name, *value)
		}
	}
}

func annotated(until string) *v1alpha1.LeaseGuard {
	return &v1alpha1.LeaseGuard{Annotations: map[string]string{v1alpha1.StretchUntilAnnotation: until}}
}

func TestTheStretchLastsExactlyAsLongAsSomebodysWindow(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	guard, now, want := &v1alpha1.LeaseGuard{}, start, map[string]time.Time{}
	for range 2000 {
		now = now.Add(time.Duration(random.IntN(20)) * time.Minute)
		owner := []string{"ana", "bo", "ci"}[random.IntN(3)]
		change := Ending{Owner: owner}.Change
		if until := now.Add(time.Duration(1+random.IntN(120)) * time.Minute); random.IntN(2) == 0 {
			change, want[owner] = Preparation{Owner: owner, Until: until}.Change, snapshot.Latest(want[owner], until)
		} else {
			delete(want, owner)
		}
		apply(guard, change(guard, now))
		g.Expect(change(guard, now)).To(BeEmpty(), "a second run writes nothing")
		if last := snapshot.Latest(want["ana"], want["bo"], want["ci"]); last.After(now) {
			g.Expect(stretch.Until(guard)).To(BeTemporally("==", last))
		} else {
			g.Expect(guard.Annotations).To(BeEmpty())
		}
	}
}

func TestAWindowThatWasSetByHandIsSomebodyElses(t *testing.T) {
	const spelling = "2030-01-01T05:00:00+02:00"
	for _, length := range []time.Duration{time.Hour, 3 * time.Hour, 9 * time.Hour} {
		g, guard := NewWithT(t), annotated(spelling)
		apply(guard, Preparation{Owner: "ana", Until: start.Add(length)}.Change(guard, start))
		g.Expect(stretch.Until(guard)).To(BeTemporally("==", start.Add(max(length, 3*time.Hour))))
		if length <= 3*time.Hour {
			g.Expect(guard.Annotations).To(HaveKeyWithValue(v1alpha1.StretchUntilAnnotation, spelling))
		}
		apply(guard, Ending{Owner: "ana"}.Change(guard, start))
		g.Expect(guard.Annotations).To(HaveLen(1))
		g.Expect(stretch.Until(guard)).To(BeTemporally("==", start.Add(3*time.Hour)))
		apply(guard, Ending{Owner: "ana", AllOwners: true}.Change(guard, start))
		g.Expect(guard.Annotations).To(BeEmpty())
	}
}

func TestAWindowThatWasRemovedByHandDoesNotComeBack(t *testing.T) {
	guard := &v1alpha1.LeaseGuard{}
	apply(guard, Preparation{Owner: "ana", Until: start.Add(9 * time.Hour)}.Change(guard, start))
	delete(guard.Annotations, v1alpha1.StretchUntilAnnotation)
	apply(guard, Preparation{Owner: "bo", Until: start.Add(time.Hour)}.Change(guard, start))
	NewWithT(t).Expect(stretch.Until(guard)).To(BeTemporally("==", start.Add(time.Hour)))
}

func TestAWindowThatCannotBeReadIsLeftAlone(t *testing.T) {
	g, guard := NewWithT(t), annotated("tomorrow")
	g.Expect(Preparation{Owner: "ana", Until: start.Add(time.Hour)}.Change(guard, start)).To(BeEmpty())
	g.Expect(Ending{Owner: "ana"}.Change(guard, start)).To(BeEmpty())
	g.Expect(Ending{Owner: "ana", AllOwners: true}.Change(guard, start)).To(HaveKeyWithValue(v1alpha1.StretchUntilAnnotation, BeNil()))
}
