package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/fixture"
)

var _ = Describe("The API server", func() {
	const target = "targetRef: {kind: Deployment, name: app}\n"

	DescribeTable("refuses an invalid spec and names the field", func(ctx context.Context, spec, complaint string) {
		guard := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal([]byte("{apiVersion: leaseguard.io/v1alpha1, kind: LeaseGuard, metadata: {name: bad, namespace: default}, spec: {"+
			strings.ReplaceAll(spec, "\n", ",")+"}}"), guard)).To(Succeed())
		Expect(k8s.Create(ctx, guard, client.DryRunAll)).To(MatchError(ContainSubstring(complaint)))
	},
		Entry(nil, "", "spec.targetRef: Required"),
		Entry(nil, "targetRef: {kind: CronJob, name: app}", "spec.targetRef.kind"),
		Entry(nil, "targetRef: {kind: Deployment, name: ''}", "spec.targetRef.name"),
		Entry(nil, target+"mode: Enforcing", "spec.mode"),
		Entry(nil, target+"locks: [{kind: Secret, name: a}]", "spec.locks[0].kind"),
		Entry(nil, target+"locks: [{kind: Lease, name: 'a,b=c'}]", "spec.locks[0].name"),
		Entry(nil, target+"locks: [{kind: Lease, name: a, namespace: No_Such}]", "spec.locks[0].namespace"),
		Entry(nil, target+"locks: [{kind: Lease, name: a}, {kind: Lease, name: a}]", "a lock is listed twice"),
		Entry(nil, target+"locks: ["+strings.Repeat("{kind: Lease, name: a},", v1alpha1.MaxLocks+1)+"]", "spec.locks: Too many"),
		Entry(nil, target+"stabilityWindow: 3d", "spec.stabilityWindow"),
		Entry(nil, target+"stabilityWindow: 1s", "spec.stabilityWindow"),
		Entry(nil, target+"stretch: {window: 999999h999999h999999h}", "spec.stretch.window"),
		Entry(nil, target+"stretch: {method: Magic}", "spec.stretch.method"),
		Entry(nil, target+"stretch: {afterTimeouts: 0}", "spec.stretch.afterTimeouts"),
		Entry(nil, target+"stretch: {leaseDuration: 2h}", "spec.stretch.leaseDuration"),
		Entry(nil, target+"stretch: {renewDeadline: 137s}", "spec.stretch.renewDeadline"),
		Entry(nil, target+"stretch: {knobs: {leaseDuration: --a}}", "spec.stretch.knobs.renewDeadline"),
		Entry(nil, target+"stretch: {knobs: {leaseDuration: --a, renewDeadline: --a}}", "spec.stretch.knobs.renewDeadline"),
		Entry(nil, target+"stretch: {knobs: {leaseDuration: '--a; reboot', renewDeadline: --b}}", "spec.stretch.knobs.leaseDuration"),
	)

	It("refuses a change of target", func(ctx context.Context) {
		guard := fixture.Elector{}.Workload(newNamespace(ctx), "app").Guard()
		create(ctx, guard)
		renamed := guard.DeepCopy()
		renamed.Spec.TargetRef.Name = "other"
		Expect(k8s.Patch(ctx, renamed, client.MergeFrom(guard))).To(MatchError(ContainSubstring("targetRef is immutable")))
	})

	It("gives a guard the defaults that the code assumes for one that it makes up", func(ctx context.Context) {
		guard, bare := fixture.Elector{}.Workload("default", "app").Guard(), v1alpha1.LeaseGuardSpec{}
		Expect(k8s.Create(ctx, guard, client.DryRunAll)).To(Succeed())
		Expect(guard.Status.ObservedGeneration).To(BeEquivalentTo(-1))
		Expect(guard.Spec.Mode).To(Equal(v1alpha1.ModeEnforce))
		Expect(guard.Spec.StabilityWindow.Or(0)).To(Equal(bare.StabilityWindowOrDefault()))
		Expect(guard.Spec.Stretch.LeaseDuration.Or(0)).To(Equal(bare.Stretch.LeaseDurationOrDefault()))
		Expect(guard.Spec.Stretch.Window.Or(0)).To(Equal(bare.Stretch.WindowOrDefault()))
		Expect(guard.Spec.Stretch.RelaxAfter.Or(0)).To(Equal(bare.Stretch.RelaxAfterOrDefault()))
		Expect(guard.Spec.Stretch.AfterTimeouts).To(Equal(bare.Stretch.AfterTimeoutsOrDefault()))
	})
})
