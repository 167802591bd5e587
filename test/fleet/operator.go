package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/internal/operator"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/system"
)

const operatorReplicas = 2

// leaseGuard describes the operator as far as is needed to find its Deployment, pods and Lease.
var leaseGuard = fixture.Workload{
	Namespace: cluster.OperatorNamespace,
	Name:      cluster.OperatorDeployment,
	Lock:      client.ObjectKey{Namespace: cluster.OperatorNamespace, Name: operator.LeaseName},
}

// Operator is LeaseGuard's own Deployment. Its acting replica is the one that holds its Lease.
type Operator struct{ Client client.Client }

// Confine rolls the operator once, onto the first node, after which [Operator.PlaceOn] decides where its pods go.
func (o Operator) Confine(ctx context.Context) error {
	if err := o.PlaceOn(ctx, cluster.FirstNode); err != nil {
		return err
	}
	return o.patch(ctx, fmt.Sprintf(`{"spec": {"template": {"spec": {"nodeSelector": {%q: "true"}}}}}`, labelOf(leaseGuard.Namespace)))
}

// PlaceOn sends new replicas to these nodes.
func (o Operator) PlaceOn(ctx context.Context, nodes ...string) error {
	return place(ctx, o.Client, leaseGuard.Namespace, nodes)
}

// Roll starts a rollout, as an upgrade does.
func (o Operator) Roll(ctx context.Context) error { return o.patch(ctx, restartPatch()) }

func (o Operator) patch(ctx context.Context, patch string) error {
	return o.Client.Patch(ctx, leaseGuard.Deployment(operatorReplicas), mergePatch(patch))
}

// Acting waits until both replicas are ready and one renews the Lease, and returns that one.
func (o Operator) Acting(ctx context.Context) (acting *corev1.Pod, err error) {
	asked := time.Now()
	err = system.Poll(ctx, patience, func(ctx context.Context) (err error) {
		if err := errors.Join(checkPods(ctx, o.Client, leaseGuard, operatorReplicas), leaseGuard.RenewedSince(ctx, o.Client, asked)); err != nil {
			return err
		}
		acting, err = leaseGuard.Leader(ctx, o.Client)
		return err
	})
	return acting, err
}

// AwaitHandover waits until the replica has let go of the Lease.
func (o Operator) AwaitHandover(ctx context.Context, from *corev1.Pod) error {
	return system.Poll(ctx, patience, func(ctx context.Context) error {
		current, err := leaseGuard.CurrentLock(ctx, o.Client)
		if err == nil && strings.HasPrefix(current.Holder(), from.Name+"_") {
			err = fmt.Errorf("%s still acts", from.Name)
		}
		return err
	})
}

// ActFrom replaces replicas until the acting one is on the node and the other on the first node, where later ones go too.
func (o Operator) ActFrom(ctx context.Context, node string) error {
	for {
		acting, err := o.Acting(ctx)
		if err != nil || acting.Spec.NodeName == node {
			return err
		}
		pods, err := leaseGuard.Pods(ctx, o.Client)
		if err != nil {
			return err
		}
		// First a standby goes to the node. Then the acting replica makes way, though its own replacement may win.
		replaced, destination := acting, node
		for i, pod := range pods {
			if pod.Spec.NodeName == node {
				replaced, destination = acting, cluster.FirstNode
				break
			} else if pod.UID != acting.UID {
				replaced = &pods[i]
			}
		}
		if err := errors.Join(o.PlaceOn(ctx, destination), o.Client.Delete(ctx, replaced)); err != nil {
			return err
		}
	}
}

// Stop scales the operator to zero, and waits until its pods are gone.
func (o Operator) Stop(ctx context.Context) error {
	if err := o.patch(ctx, `{"spec": {"replicas": 0}}`); err != nil {
		return err
	}
	return system.Poll(ctx, patience, func(ctx context.Context) error { return checkPods(ctx, o.Client, leaseGuard, 0) })
}

// Start undoes [Operator.Stop]. It does not wait.
func (o Operator) Start(ctx context.Context) error {
	return o.patch(ctx, fmt.Sprintf(`{"spec": {"replicas": %d}}`, operatorReplicas))
}
