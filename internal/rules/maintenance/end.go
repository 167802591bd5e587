package maintenance

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/stretch"
)

// Judge says whether the controller leads again, with its own timings unless something else asks for the stretch.
func (e Ending) Judge(t Target) Verdict {
	if v := t.maintained(); v != nil {
		return *v
	}
	stretched := t.Guard.Status.Stretch.Phase != ""
	if ready := t.condition(v1alpha1.ConditionReady); !stretched && ready.Status != metav1.ConditionTrue {
		return *verdict(Ended, "It has no stretch to end. Whether it leads is not known, because the guard does not work: %s", ready.Message)
	}
	keeper := e.keeper(t)
	undone := func() *Verdict {
		if !stretched || keeper != "" {
			return nil
		}
		return cmp.Or(t.acts(), t.atRest(), verdict(Waiting, "%s", t.condition(v1alpha1.ConditionStretched).Message))
	}
	if v := firstOf(t.caughtUp, func() *Verdict { return e.relaxed(t) }, undone, t.atRest, t.leads); v != nil {
		return *v
	}
	if keeper != "" && stretched {
		return Verdict{State: Kept, Message: keeper}
	}
	if i := slices.IndexFunc(t.Snapshot.ActivePods(), workload.Stretched); i >= 0 {
		return *verdict(Waiting, "Pod %s is still stretched.", t.Snapshot.ActivePods()[i].Name)
	}
	return Verdict{State: Ended}
}

// Predict is Judge for a dry run. The guard is as the change would leave it.
func (e Ending) Predict(t Target) Verdict {
	if v := t.maintained(); v != nil {
		return *v
	}
	switch keeper := e.keeper(t); {
	case t.Guard.Status.Stretch.Phase == "":
		return Verdict{State: Ended}
	case keeper != "":
		return Verdict{State: Kept, Message: keeper}
	}
	return *cmp.Or(t.acts(), &Verdict{State: WouldEnd})
}

func (e Ending) relaxPending(t Target) bool {
	return e.Relax && stretch.RelaxAt(t.Guard).After(t.Guard.Status.Stretch.CountFrom.Time)
}

func (e Ending) relaxed(t Target) *Verdict {
	if e.relaxPending(t) {
		return verdict(Waiting, unseen)
	}
	return nil
}

// keeper says what still asks for a stretch, and how to end that. It is "" if nothing does.
func (e Ending) keeper(t Target) string {
	open, malformed := windowsOf(t.Guard, t.Now)
	owner, until := open.last()
	setting, _ := stretch.Decode(t.Guard.Status.Stretch.Setting)
	switch {
	case t.Guard.Spec.Stretch.Method == v1alpha1.MethodNone || t.Guard.DeletionTimestamp != nil:
		return ""
	case t.Guard.Spec.Stretch.Pinned:
		return "The guard has spec.stretch.pinned. Unset that to end the stretch."
	case malformed != nil:
		return fmt.Sprintf("The guard's %s. --all-owners removes it.", malformed)
	case len(open) > 0 && owner == byHand:
		return fmt.Sprintf("A window that was set by hand lasts until %s. --all-owners ends it.", timestamp(until))
	case len(open) > 0:
		return fmt.Sprintf("The window of %s lasts until %s. --all-owners ends it.", owner, timestamp(until))
	case timedOut(t.Guard) && !e.relaxPending(t):
		return "Its own renew deadline has been too short. If the cause is fixed, --relax ends the stretch."
	case t.Guard.Status.BootstrapTokens.Raise != nil && !slices.ContainsFunc(setting.Containers, func(c stretch.ContainerSetting) bool { return c.LeaseSeconds > 0 }):
		return "Its election has its own timings. Its bootstrap tokens keep their longer TTL."
	}
	return ""
}
