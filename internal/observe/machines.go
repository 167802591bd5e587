package observe

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
	"leaseguard.io/leaseguard/internal/rules/bootstraptoken"
)

// machineScope selects the Machines that a Cluster API controller serves.
type machineScope struct{ namespace, labels string }

func scopeOf(c *corev1.Container) (scope machineScope) {
	scope.namespace, _, _ = knob.Lookup(c, "--namespace")
	if filter, _, _ := knob.Lookup(c, "--watch-filter"); filter != "" {
		scope.labels = "cluster.x-k8s.io/watch-filter=" + filter
	}
	return scope
}

// storedMachine is all that is kept of a Machine, with as much metadata as an informer needs.
type storedMachine struct {
	metav1.ObjectMeta
	view bootstraptoken.Machine
}

func storeMachine(object any) (any, error) {
	whole, isWhole := object.(*unstructured.Unstructured)
	if !isWhole {
		return object, nil
	}
	view, err := bootstraptoken.View(whole)
	return &storedMachine{metav1.ObjectMeta{Namespace: view.Namespace, Name: view.Name, ResourceVersion: whole.GetResourceVersion()}, view}, err
}

type machineWatch struct {
	client   dynamic.Interface
	scope    machineScope
	wake     func()
	informer cache.SharedInformer
	// answer is the outcome of the latest request.
	answer atomic.Pointer[error]
}

// inServedVersion makes a request in the newest version of Machines that the cluster has.
func inServedVersion[T any](ctx context.Context, w *machineWatch, options metav1.ListOptions,
	request func(dynamic.ResourceInterface, context.Context, metav1.ListOptions) (T, error),
) (result T, err error) {
	options.LabelSelector = w.scope.labels
	for _, version := range []string{"v1beta2", "v1beta1"} {
		machines := w.client.Resource(schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: version, Resource: "machines"})
		if result, err = request(machines.Namespace(w.scope.namespace), ctx, options); !apierrors.IsNotFound(err) {
			break
		}
	}
	if before := w.answer.Swap(&err); before == nil || (*before == nil) != (err == nil) {
		w.wake()
	}
	return result, err
}

func (w *machineWatch) start(life context.Context) *machineWatch {
	w.informer = cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return inServedVersion(ctx, w, options, dynamic.ResourceInterface.List)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			return inServedVersion(ctx, w, options, dynamic.ResourceInterface.Watch)
		},
	}, &unstructured.Unstructured{}, 0)
	_, err := w.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { w.wake() }, UpdateFunc: func(_, _ any) { w.wake() }, DeleteFunc: func(any) { w.wake() },
	})
	// These fail only on an informer that has started.
	utilruntime.Must(err)
	utilruntime.Must(w.informer.SetTransform(storeMachine))
	utilruntime.Must(w.informer.SetWatchErrorHandler(func(*cache.Reflector, error) {}))
	go w.informer.RunWithContext(life)
	return w
}

// Machines returns the Machines that a container of the target serves, once they are known. Without their CRD there
// are none. They are watched for only as long as each pass asks for them.
func (w *Watched) Machines(s *snapshot.Snapshot, client dynamic.Interface, container string) (machines []bootstraptoken.Machine, known bool, err error) {
	scope := scopeOf(workload.Container(&s.Workload.Template.Spec, container))
	watched := retain(w.watches, scope, (&machineWatch{client: client, scope: scope, wake: w.wake}).start)
	switch answer := watched.answer.Load(); {
	case answer != nil && apierrors.IsNotFound(*answer):
		return nil, true, nil
	case answer != nil && *answer != nil:
		return nil, false, *answer
	case !watched.informer.HasSynced():
		s.Clock.RequeueAfter(time.Second)
		return nil, false, nil
	}
	for _, object := range watched.informer.GetStore().List() {
		if stored, ok := object.(*storedMachine); ok {
			machines = append(machines, stored.view)
		}
	}
	return machines, true, nil
}
