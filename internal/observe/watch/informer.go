package watch

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// NewInformer is client-go's informer, but that it comes back from an outage as soon as a Mirror does. client-go's own
// waits up to a minute, and has no setting for that. So it is fed by a second reflector, through a watch that never breaks.
func NewInformer(source cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	i := &informer{source: source, example: example, first: make(chan *metav1.List, 1), events: make(chan apiwatch.Event)}
	i.SharedIndexInformer = cache.NewSharedIndexInformer(plainList{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			select {
			case list := <-i.first:
				return list, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (apiwatch.Interface, error) {
			return apiwatch.NewProxyWatcher(i.events), nil
		},
	}}, example, resync, indexers)
	return i
}

type informer struct {
	cache.SharedIndexInformer
	source  cache.ListerWatcher
	example runtime.Object
	first   chan *metav1.List
	events  chan apiwatch.Event
}

func (i *informer) Run(stop <-chan struct{}) { i.RunWithContext(wait.ContextForChannel(stop)) }

func (i *informer) RunWithContext(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	reflector := cache.NewReflectorWithOptions(i.source, i.example, &relay{to: i, stop: ctx.Done()}, cache.ReflectorOptions{Backoff: new(retry)})
	running.Go(func() { reflector.RunWithContext(ctx) })
	i.SharedIndexInformer.RunWithContext(ctx)
}

// relay is a reflector's store. It passes on the first list as it is, and a later one as the changes that it shows.
type relay struct {
	to   *informer
	stop <-chan struct{}
	// known is nil until the first list.
	known map[cache.ObjectName]Object
}

func (r *relay) Add(object any) error    { return r.send(apiwatch.Added, object) }
func (r *relay) Update(object any) error { return r.send(apiwatch.Modified, object) }
func (r *relay) Delete(object any) error { return r.send(apiwatch.Deleted, object) }
func (r *relay) Resync() error           { return nil }

func (r *relay) send(change apiwatch.EventType, item any) error {
	object, err := as[Object](item)
	if err != nil {
		return err
	}
	if name := cache.MetaObjectToName(object); change == apiwatch.Deleted {
		delete(r.known, name)
	} else {
		r.known[name] = object
	}
	select {
	case r.to.events <- apiwatch.Event{Type: change, Object: object}:
	case <-r.stop:
	}
	return nil
}

func (r *relay) Replace(items []any, _ string) error {
	listed, list := make(map[cache.ObjectName]Object, len(items)), &metav1.List{}
	for _, item := range items {
		object, err := as[Object](item)
		if err != nil {
			return err
		}
		listed[cache.MetaObjectToName(object)] = object
		list.Items = append(list.Items, runtime.RawExtension{Object: object})
	}
	if r.known == nil {
		r.known = listed
		r.to.first <- list
		return nil
	}
	// Neither can fail: both maps hold Objects.
	for name, object := range r.known {
		if listed[name] == nil {
			_ = r.Delete(object)
		}
	}
	for name, object := range listed {
		if known := r.known[name]; known == nil || known.GetResourceVersion() != object.GetResourceVersion() {
			_ = r.Update(object)
		}
	}
	return nil
}
