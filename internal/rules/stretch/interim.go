package stretch

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// interimBridgeSeconds is shorter than any lease. With it the bridge lengthens nothing
// and acknowledges nothing, and still refuses a takeover before the recorded duration.
const interimBridgeSeconds = 1

// interim returns a setting whose pods wait as standbys for a leader with this one, and stop as leaders within their
// own renew deadline. They are safe beside stretched and unstretched pods alike, whatever their client.
// There is none where one knob sets all the timings.
func (s Setting) interim() (interim Setting, exists bool) {
	for _, c := range s.Containers {
		// Only the renew deadline is shorter than the lease.
		kept := slices.DeleteFunc(slices.Clone(c.Knobs), func(v Value) bool { return v.Seconds < c.LeaseSeconds })
		next := ContainerSetting{Name: c.Name, Knobs: kept, Bridged: c.Bridged}
		if len(c.Bridged) > 0 {
			next.LeaseSeconds = interimBridgeSeconds
		} else if c.lengthensLease() && (len(kept) == 0 || len(kept) == len(c.Knobs)) {
			return Setting{}, false
		}
		interim.Containers = append(interim.Containers, next)
	}
	return interim, true
}

// bridgedInterim is an interim setting that needs no knob: the bridge holds back takeovers for as long as the Lease says.
func (p *planner) bridgedInterim(setting Setting) (interim Setting, err error) {
	for _, c := range setting.Containers {
		if !c.lengthensLease() {
			continue
		}
		elections := slices.DeleteFunc(p.elections(), func(e *snapshot.Election) bool { return e.Container != c.Name })
		if len(elections) == 0 {
			return interim, fmt.Errorf("the locks of container %s are not known", c.Name)
		}
		if err := p.bridgeable(elections[0]); err != nil {
			return interim, err
		}
		interim.Containers = append(interim.Containers, ContainerSetting{Name: c.Name, LeaseSeconds: interimBridgeSeconds, Bridged: p.leasesOf(c.Name)})
	}
	return interim, nil
}

// stretchedWithoutBasis returns a pod that no unstretched pod may run beside, and its setting.
// It goes by the pods, which may be left from an earlier setting than the one in the status.
func (p *planner) stretchedWithoutBasis() (*corev1.Pod, Setting) {
	_, failed := p.rejection(p.status.Setting)
	for _, pod := range p.s.Pods {
		annotation, _ := AnnotationOf(&pod.ObjectMeta)
		setting, _ := Decode(annotation)
		// A pod that a failed stretch keeps from running must not hold up the rollback.
		mayLead := !workload.Terminal(pod) && (!failed || rollout{setting: setting}.running(pod))
		if mayLead && !p.mayMix(setting) && setting.AppliedTo(pod) {
			return pod, setting
		}
	}
	return nil, Setting{}
}

// beforeUnlabel returns a plan while it is not yet safe to remove the label. Undoing is the plan that reports the undo.
func (p *planner) beforeUnlabel(undoing Plan) (plan Plan, pending bool) {
	// With no webhook any new pod is unstretched already, so a rollout that stops the old pods first adds no risk.
	harmless := p.options.NoWebhook && p.s.Workload.StopsFirst && p.s.Workload.WaitsFor == ""
	if pod, setting := p.stretchedWithoutBasis(); pod != nil && !harmless {
		return p.rollOutInterim(undoing, pod, setting), true
	}
	if setting, _ := Decode(p.status.Setting); !p.mayMix(setting) {
		for _, e := range p.elections() {
			// A force-deleted leader may work on until its lease ends.
			if e.Record.Holder != "" && e.HolderPod == nil && e.State != snapshot.Led && !p.s.Clock.ReachedOrRequeue(e.History.Expiry(e.Lock)) {
				undoing.Condition.Message += fmt.Sprintf(" Waiting up to %s for %s to expire, since the pod of its holder is gone.", e.Record.Duration, e.Key)
				return undoing, true
			}
		}
	}
	if p.status.Interim == "" {
		return undoing, false
	}
	undoing.Step, undoing.Done = ReserveUndo, p.entering(v1alpha1.PhaseUndoing)
	return undoing, true
}

// rollOutInterim replaces a stretched pod, and its like, with pods that have the interim setting.
func (p *planner) rollOutInterim(plan Plan, pod *corev1.Pod, setting Setting) Plan {
	current, _ := Decode(p.wantedAnnotation())
	r := p.rollout(current)
	interim, exists := setting.interim()
	switch {
	case p.options.NoWebhook:
		return p.cannotUndo(pod, setting, noWebhook)
	case p.status.Interim != "" && p.status.Written == nil:
		plan.Step, plan.Setting, plan.Done.Since = Label, current, snapshot.Stamp(p.s.Clock.Now)
		plan.Action, plan.Why = v1alpha1.ActionStretchUndone, "Restored the renew deadline, in the first of two rollouts that undo the stretch: "+p.status.UndoReason+"."
		return plan
	case p.status.Interim == "" && exists:
		plan.Step, plan.Setting, plan.Done.Interim = Reserve, interim, interim.Encode()
		return plan
	case p.status.Interim == "":
		return p.fallBackOnBridge(plan, pod, setting, "one flag or variable sets all its timings")
	case len(r.missed) > 0:
		return r.replaceMissed()
	}
	if stuck := p.stuckPod(r.old); stuck != nil {
		return p.deleteStuck(plan, stuck)
	}
	if why := r.crashLoop(); why != "" {
		if _, bridged := current.bridge(); !bridged {
			return p.fallBackOnBridge(plan, pod, setting, why)
		}
		return p.cannotUndo(pod, setting, why)
	}
	plan.Condition.Message += fmt.Sprintf(" That takes two rollouts, and the first restores the renew deadline. Waiting for %s.",
		cmp.Or(p.s.Workload.WaitsFor, r.bridgeError(), "stretched pod "+pod.Name+" to go"))
	return plan
}

// fallBackOnBridge is for a setting whose knobs give no interim, for the reason given.
func (p *planner) fallBackOnBridge(plan Plan, pod *corev1.Pod, setting Setting, why string) Plan {
	interim, err := p.bridgedInterim(setting)
	if err == nil {
		plan.Step, plan.Setting, plan.Done.Interim, plan.Done.Written = Reserve, interim, interim.Encode(), nil
		return plan
	}
	if current, _ := Decode(p.wantedAnnotation()); len(p.rollout(current).missed) > 0 {
		return p.rollout(current).replaceMissed()
	}
	return p.cannotUndo(pod, setting, fmt.Sprintf("%s, the bridge sidecar cannot be used instead (%s)", why, err))
}

func (p *planner) cannotUndo(pod *corev1.Pod, setting Setting, why string) Plan {
	plan := p.blocked("The stretch should be undone, but pod %s cannot be replaced safely: %s, and %s.", pod.Name, why, p.mixAdvice(setting))
	if w := p.s.Workload; w.Ref.Kind != v1alpha1.KindDaemonSet {
		plan.Condition.Message += " Or stop every pod until the label is off: kubectl scale " + w.KubectlArgs() + " --replicas=0"
	}
	return plan
}
