package observe

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/machine"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/observe/watch"
)

// MachineScope selects the Machines that a Cluster API controller serves.
type MachineScope struct{ namespace, labels string }

// inServedVersion makes a request in the newest version of Machines that the cluster has.
func inServedVersion[T any](ctx context.Context, l Live, scope MachineScope, options metav1.ListOptions,
	request func(dynamic.ResourceInterface, context.Context, metav1.ListOptions) (T, error),
) (result T, err error) {
	options.LabelSelector = scope.labels
	for _, version := range []string{"v1beta2", "v1beta1"} {
		machines := l.Dynamic.Resource(schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: version, Resource: "machines"})
		if result, err = request(machines.Namespace(scope.namespace), ctx, options); !apierrors.IsNotFound(err) {
			break
		}
	}
	return result, err
}

// Machines implements Source.
func (l Live) Machines(ctx context.Context, _ *v1alpha1.LeaseGuard, scope MachineScope) (machines []machine.Machine, err error) {
	list, err := inServedVersion(ctx, l, scope, metav1.ListOptions{}, dynamic.ResourceInterface.List)
	for i := 0; err == nil && i < len(list.Items); i++ {
		machines = append(machines, machine.View(&list.Items[i]))
	}
	return machines, err
}

// Machines implements Source. They can be many, so they are watched only for a guard that asks.
func (w *Watched) Machines(ctx context.Context, guard *v1alpha1.LeaseGuard, scope MachineScope) ([]machine.Machine, error) {
	if guard.Spec.Stretch.MaxBootstrapTokenTTL == "" {
		return nil, nil
	}
	// A repair does not wait for a long first list.
	ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	return retain(w.watches, scope, func(life context.Context) *watch.Mirror[*unstructured.Unstructured, machine.Machine] {
		return watch.StartFrom(life, &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return inServedVersion(ctx, w.Live, scope, options, dynamic.ResourceInterface.List)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
				return inServedVersion(ctx, w.Live, scope, options, dynamic.ResourceInterface.Watch)
			},
		}, machine.View, func(watch.Change[machine.Machine]) { w.wake() }, w.wake)
	}).Views(ctx)
}

// tokenLog keys a read of a bootstrap controller's log, which is repeated while a Machine is late.
type tokenLog snapshot.ProcessID

const tokenLogLifetime = 30 * time.Second

// gatherBootstrap looks at the Machines that wait for a kubeadm bootstrap controller.
func (in *Investigator) gatherBootstrap(ctx context.Context, s *snapshot.Snapshot) {
	controller, bootstraps := s.Bootstrapper()
	if !bootstraps {
		return
	}
	var scope MachineScope
	c := workload.Container(&s.Workload.Template.Spec, controller.Container)
	scope.namespace, _, _ = knob.Lookup(c, "--namespace")
	if filter, _, _ := knob.Lookup(c, "--watch-filter"); filter != "" {
		scope.labels = "cluster.x-k8s.io/watch-filter=" + filter
	}
	machines, err := in.source.Machines(ctx, s.Guard, scope)
	switch {
	case apierrors.IsForbidden(err):
		s.Evidence.Refused = append(s.Evidence.Refused, err)
		return
	case apierrors.IsNotFound(err):
		// Without their CRD there are none.
		machines = nil
	case err != nil:
		s.Evidence.Failed = append(s.Evidence.Failed, err)
		s.Clock.RequeueAfter(fetchRetryDelay)
		return
	}
	s.Evidence.Bootstrap = &snapshot.Bootstrap{Joining: machine.Joining(machines), Lost: machine.Lost{}}
	ttl, _ := snapshot.TokenTTL(&s.Workload.Template.Spec, controller)
	if !slices.ContainsFunc(s.Evidence.Bootstrap.Joining, func(m machine.Machine) bool {
		return s.ExpiredToken(m) == nil && s.Clock.ElapsedOrRequeue(m.Issued, ttl)
	}) {
		return
	}
	for _, process := range s.Candidates(&snapshot.Election{Container: controller.Container}) {
		lost, _ := fetch(in, s, tokenLog(process.ID()), tokenLogLifetime, func(ctx context.Context) (lost machine.Lost, err error) {
			err = in.reader.Logs.withLog(ctx, process, corev1.PodLogOptions{TailLines: new(int64(2000))}, 0, func(stream io.Reader) (err error) {
				lost, err = machine.ReadLog(stream)
				return err
			})
			return lost, err
		})
		maps.Copy(s.Evidence.Bootstrap.Lost, lost)
	}
}
