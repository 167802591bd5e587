package integration

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/act"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/match"
)

// eventsOn polls the Events about the objects of one kind.
func eventsOn(kind, namespace string) func(context.Context) ([]corev1.Event, error) {
	return func(ctx context.Context) ([]corev1.Event, error) {
		events := &corev1.EventList{}
		err := k8s.List(ctx, events, client.InNamespace(namespace), client.MatchingFields{"involvedObject.kind": kind})
		return events.Items, err
	}
}

// revisionMeta is what a workload's controller gives a revision.
func revisionMeta(owner client.Object, kind, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Name: name, Labels: labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
	}
}

var _ = Describe("What LeaseGuard does to a workload", Label("events"), func() {
	hasCause := func(action v1alpha1.ActionType) OmegaMatcher {
		return HaveField("Annotations", HaveKeyWithValue(act.ChangeCauseAnnotation, HavePrefix("LeaseGuard app (%s): ", action)))
	}

	It("is an Event on it, and the change cause of that rollout alone", func(ctx context.Context) {
		s := newStage(ctx)
		w := fixture.Elector{Election: patient}.Workload(s.namespace, "app")
		deployment, guard := w.Deployment(1), w.PinnedGuard()
		s.add(ctx, w, deployment)
		replicaSet := func(hash string) *appsv1.ReplicaSet {
			Expect(k8s.Get(ctx, client.ObjectKeyFromObject(deployment), deployment)).To(Succeed())
			template := deployment.Spec.Template.DeepCopy()
			template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
			set := &appsv1.ReplicaSet{
				ObjectMeta: revisionMeta(deployment, "Deployment", "app-"+hash, maps.Clone(template.Labels)),
				Spec:       appsv1.ReplicaSetSpec{Selector: deployment.Spec.Selector, Template: *template},
			}
			create(ctx, set)
			return set
		}
		original := replicaSet("original")
		s.play(ctx)
		create(ctx, guard)
		Eventually(ctx, func(ctx context.Context) (*appsv1.Deployment, error) {
			// The stage must not roll out the change before its ReplicaSet exists.
			s.casts[w.Name].renew(ctx)
			return latest(deployment)(ctx)
		}).Should(HaveField("Spec.Template", Not(match.Stock())))
		stretched := replicaSet("stretched")
		Eventually(ctx, s.playing(guard)).Should(match.Stretched())
		Eventually(ctx, latest(stretched)).Should(hasCause(v1alpha1.ActionStretchApplied))
		Expect(latest(original)(ctx)).To(HaveField("Annotations", BeEmpty()))
		Eventually(ctx, eventsOn("Deployment", s.namespace)).Should(ConsistOf(And(
			HaveField("Reason", string(v1alpha1.ActionStretchApplied)), HaveField("InvolvedObject.UID", deployment.UID))))

		change(ctx, guard, func() { guard.Spec.Stretch.Pinned = false })
		Eventually(ctx, s.playing(guard)).Should(match.NotStretched(v1alpha1.StretchedNotNeeded))
		Eventually(ctx, latest(original)).Should(hasCause(v1alpha1.ActionStretchUndone))
		Expect(latest(deployment)(ctx)).To(HaveField("Annotations", BeEmpty()), "its owner's later rollouts would inherit a cause")
	})

	It("is the change cause of a StatefulSet's revision", func(ctx context.Context) {
		w := fixture.Elector{Election: patient}.Workload(newNamespace(ctx), "app")
		set, guard := w.StatefulSet(1), w.PinnedGuard()
		guard.Spec.TargetRef.Kind = v1alpha1.KindStatefulSet
		create(ctx, set)
		observed := func() {
			changeStatus(ctx, set, func() {
				set.Status = appsv1.StatefulSetStatus{ObservedGeneration: set.Generation, Replicas: 1, UpdatedReplicas: 1}
			})
		}
		observed()
		keepRenewing(leaseFor(ctx, w, runPod(ctx, w, "app-0", newNode(ctx)).Name, 60, time.Now()), 0)
		create(ctx, guard)
		Eventually(ctx, latest(set)).Should(HaveField("Spec.Template", Not(match.Stock())))

		Expect(k8s.Get(ctx, client.ObjectKeyFromObject(set), set)).To(Succeed())
		data, err := json.Marshal(map[string]any{"spec": map[string]any{"template": set.Spec.Template}})
		Expect(err).NotTo(HaveOccurred())
		revision := &appsv1.ControllerRevision{
			ObjectMeta: revisionMeta(set, "StatefulSet", "app-stretched", set.Spec.Template.Labels), Data: runtime.RawExtension{Raw: data}, Revision: 2,
		}
		create(ctx, revision)
		observed()
		Eventually(ctx, latest(revision)).Should(hasCause(v1alpha1.ActionStretchApplied))
	})
})

var _ = Describe("A guard's Events", Label("events"), func() {
	It("give a cause once, also across a restart of the operator", func(ctx context.Context) {
		w := fixture.Elector{}.Workload(newNamespace(ctx), "app")
		guard := w.Guard()
		create(ctx, w.ServiceAccount(), w.Deployment(1))
		runPod(ctx, w, "app-0", newNode(ctx))
		create(ctx, guard)
		Eventually(ctx, latest(guard)).Should(match.NotLed(v1alpha1.ReasonForbidden))
		Eventually(ctx, eventsOn("LeaseGuard", w.Namespace)).Should(ContainElement(HaveField("Reason", string(v1alpha1.ReasonForbidden))))

		restartOperator()
		change(ctx, guard, func() { guard.Spec.Mode = v1alpha1.ModeObserve })
		Eventually(ctx, eventsOn("LeaseGuard", w.Namespace)).Should(ContainElement(HaveField("Reason", v1alpha1.ConditionReady)))
		Consistently(ctx, eventsOn("LeaseGuard", w.Namespace)).Should(ConsistOf(
			HaveField("Reason", string(v1alpha1.ReasonForbidden)), HaveField("Reason", v1alpha1.ConditionReady)))
	})
})
