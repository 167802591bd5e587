// Package fleet starts controllers with their leaders on one chosen node and their standbys on another,
// so that one fault strikes them all. It places LeaseGuard's own replicas in the same way.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/system"
)

const patience = 3 * time.Minute

// Member is a Deployment and its guard. An unguarded twin has none.
type Member struct {
	fixture.Workload
	Guard *v1alpha1.LeaseGuard
}

// Fleet is members that share a namespace, which must exist, and a choice of nodes.
type Fleet struct {
	Client    client.Client
	Namespace string
	Members   []Member
}

// Start runs one replica of each member on the node, and waits until each leads, with its stretch in force if that is pinned.
func (f Fleet) Start(ctx context.Context, node string) error {
	if err := f.PlaceOn(ctx, node); err != nil {
		return err
	}
	for _, m := range f.Members {
		m.NodeSelector = selectorOf(f.Namespace)
		objects := []client.Object{m.Deployment(1)}
		if m.Guard != nil {
			objects = append(objects, m.Guard)
		}
		if err := m.Create(ctx, f.Client, objects...); err != nil {
			return err
		}
	}
	return f.AwaitSteady(ctx, 1)
}

// AddStandbys runs a second replica of each member on the node. Later pods go there too.
func (f Fleet) AddStandbys(ctx context.Context, node string) error {
	if err := errors.Join(f.PlaceOn(ctx, node), f.patchDeployments(ctx, `{"spec": {"replicas": 2}}`)); err != nil {
		return err
	}
	return f.AwaitSteady(ctx, 2)
}

// PlaceOn sends new pods to these nodes. A kubelet that restarts on any other rejects the pods that it has.
func (f Fleet) PlaceOn(ctx context.Context, nodes ...string) error {
	return place(ctx, f.Client, f.Namespace, nodes)
}

// Roll starts a rollout of every member.
func (f Fleet) Roll(ctx context.Context) error { return f.patchDeployments(ctx, restartPatch()) }

// AwaitSteady waits until every member has just so many pods, all ready, and a leader that has renewed and that its guard has seen.
func (f Fleet) AwaitSteady(ctx context.Context, replicas int) error {
	for _, m := range f.Members {
		if err := system.Poll(ctx, patience, func(ctx context.Context) error {
			if err := checkPods(ctx, f.Client, m.Workload, replicas); err != nil {
				return err
			}
			return errors.Join(m.RenewedSince(ctx, f.Client, time.Time{}), m.checkGuard(ctx, f.Client))
		}); err != nil {
			return fmt.Errorf("waiting for %s/%s: %w", m.Namespace, m.Name, err)
		}
	}
	return nil
}

func (m Member) checkGuard(ctx context.Context, c client.Reader) error {
	if m.Guard == nil {
		return nil
	}
	guard := &v1alpha1.LeaseGuard{}
	current, err := m.CurrentLock(ctx, c)
	if err := errors.Join(err, c.Get(ctx, client.ObjectKeyFromObject(m.Guard), guard)); err != nil {
		return err
	}
	if len(guard.Status.Locks) == 0 || guard.Status.Locks[0].Holder != current.Holder() ||
		guard.Spec.Stretch.Pinned && !guard.Paused() && !meta.IsStatusConditionTrue(guard.Status.Conditions, v1alpha1.ConditionStretched) {
		return fmt.Errorf("its guard has not seen %s, or has not stretched it: %v", current.Holder(), guard.Status.Conditions)
	}
	return nil
}

func checkPods(ctx context.Context, c client.Reader, w fixture.Workload, replicas int) error {
	pods, err := w.Pods(ctx, c)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return workload.Terminal(&pod) })
	if err == nil && (len(pods) != replicas || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return !workload.Active(&pod) || !workload.Ready(&pod) })) {
		err = fmt.Errorf("%s has %d pods, and should have %d that are ready", w.Name, len(pods), replicas)
	}
	return err
}

func (f Fleet) patchDeployments(ctx context.Context, patch string) error {
	for _, m := range f.Members {
		if err := f.Client.Patch(ctx, m.Deployment(1), mergePatch(patch)); err != nil {
			return err
		}
	}
	return nil
}

func mergePatch(patch string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(patch))
}

func restartPatch() string {
	return fmt.Sprintf(`{"spec": {"template": {"metadata": {"annotations": {"leaseguard.test/rolled": %q}}}}}`, time.Now().Format(time.RFC3339Nano))
}
