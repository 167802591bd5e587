package stretch

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// basis says why an unstretched pod is safe beside a leader that has this setting. One that waits only
// its own short duration would take the lock from a stalled leader that still believes it leads.
func (p *planner) basis(setting Setting) v1alpha1.StretchBasis {
	every := func(holds func(ContainerSetting) bool) bool {
		return !slices.ContainsFunc(setting.Containers, func(c ContainerSetting) bool { return c.lengthensLease() && !holds(c) })
	}
	switch {
	case p.spec.Standbys == v1alpha1.StandbysHonorRecord:
		return v1alpha1.BasisDeclared
	case every(func(c ContainerSetting) bool { return p.s.ProfileOf(c.Name).HonorsRecord }):
		return v1alpha1.BasisProfile
	case every(p.honorsRecord):
		return v1alpha1.BasisLogWording
	case p.spec.Standbys == v1alpha1.StandbysAcceptRisk:
		return v1alpha1.BasisRiskAccepted
	case p.singlePod() && every(func(c ContainerSetting) bool { return len(c.Bridged) > 0 }):
		// A force delete starts a second pod even so. The bridge gives up as soon as the deleted pod's
		// token is refused, whereas a leader with longer flags would work on for its whole renew deadline.
		return v1alpha1.BasisSinglePod
	}
	return v1alpha1.BasisNone
}

// mayMix reports whether unstretched pods may run beside those that have this setting.
func (p *planner) mayMix(setting Setting) bool { return p.basis(setting) != v1alpha1.BasisNone }

// singlePod is never true of a Deployment: even with Recreate, it replaces an evicted or deleted pod while that still runs.
func (p *planner) singlePod() bool {
	w := p.s.Workload
	return w.Ref.Kind == v1alpha1.KindStatefulSet && w.Replicas <= 1 && len(slices.DeleteFunc(slices.Clone(p.s.Pods), workload.Terminal)) <= 1
}

func (p *planner) honorsRecord(c ContainerSetting) bool {
	return p.s.ProfileOf(c.Name).HonorsRecord || p.logged(c.Name)
}

// logged reports whether the image that a container has in the template has logged the wording of a client that waits.
func (p *planner) logged(container string) bool {
	image := imageOf(&p.s.Workload.Template.Spec, container)
	return image != "" && (slices.Contains(p.status.LoggedImages, image) || slices.ContainsFunc(p.input.Losses, func(loss v1alpha1.Loss) bool {
		return loss.Container == container && loss.HonorsRecordImage == image
	}))
}

func imageOf(spec *corev1.PodSpec, container string) string {
	if c := workload.Container(spec, container); c != nil {
		return c.Image
	}
	return ""
}

// recordBasis also stores what the logs showed, since a stretch outlasts the losses that carry it.
func (p *planner) recordBasis(status *v1alpha1.StretchStatus, setting Setting) {
	var images []string
	for _, name := range workload.ContainerNames(&p.s.Workload.Template.Spec) {
		if p.logged(name) {
			images = append(images, imageOf(&p.s.Workload.Template.Spec, name))
		}
	}
	status.Basis, status.LoggedImages = p.basis(setting), slices.Compact(images)
}

// followBasis keeps the stored basis true through upgrades, scaling and edits to the guard.
func (p *planner) followBasis() {
	if p.wantsLabel() && p.s.Problem == nil && !p.onlyObserved() {
		setting, _ := Decode(p.status.Setting)
		p.recordBasis(&p.status, setting)
	}
}

// onlyObserved reports whether the guard has had no part in the stretch that it sees.
func (p *planner) onlyObserved() bool {
	return p.s.Guard.Spec.Mode == v1alpha1.ModeObserve && p.status.Basis == ""
}

// terminatingWithOtherImage returns a pod that the basis does not cover, although its rollout counts as complete.
func (p *planner) terminatingWithOtherImage(setting Setting) (pod, image string) {
	for _, pod := range p.s.Pods {
		for _, c := range setting.Containers {
			if image := imageOf(&pod.Spec, c.Name); c.lengthensLease() && pod.DeletionTimestamp != nil && !workload.Terminal(pod) &&
				image != imageOf(&p.s.Workload.Template.Spec, c.Name) {
				return pod.Name, image
			}
		}
	}
	return "", ""
}

// whyNoBasis is for a setting that has none.
func (p *planner) whyNoBasis(setting Setting) string {
	c := setting.Containers[slices.IndexFunc(setting.Containers, func(c ContainerSetting) bool { return c.lengthensLease() && !p.honorsRecord(c) })]
	subject := "container " + c.Name
	if image := imageOf(&p.s.Workload.Template.Spec, c.Name); image != "" {
		subject = "image " + image
	}
	return fmt.Sprintf("%s is not known to wait the %ds that a stretched leader records in its lock", subject, c.LeaseSeconds)
}

func (p *planner) mixAdvice(setting Setting) string {
	return p.whyNoBasis(setting) + ", so an unstretched pod could take over while that leader still works. " + standbysAdvice
}

const standbysAdvice = "Set spec.stretch.standbys to HonorRecordedDuration if it does wait (client-go v0.27 or later), or to AcceptTwoLeaderRisk"
