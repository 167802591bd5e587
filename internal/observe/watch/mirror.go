// Package watch mirrors the few objects that one guard is about. Each watch is narrowed on the
// API server, by name or by selector, so nothing unrelated is ever sent, decoded or kept.
// Only a policy needs more, and follows a Subset of a whole kind.
package watch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// Object is a typed API object.
type Object interface {
	runtime.Object
	metav1.Object
}

// Query selects objects by name or by labels.
type Query struct {
	Client    cache.Getter
	Resource  string
	Namespace string
	Name      string
	Labels    string
}

// Change is one object's new view.
type Change[V any] struct {
	View    V
	Deleted bool
	// Relisted means that earlier versions may have been missed.
	Relisted bool
}

// Mirror holds a view of each object that a query selects.
type Mirror[T Object, V any] struct {
	view    func(T) V
	changed func(Change[V])
	// healthChanged is called when the watch starts or stops failing.
	healthChanged func()
	// admit, if set, says whether to keep an object that a watch has sent.
	admit func(object T, deleted bool) bool

	answered chan struct{}
	answer   func()

	mu    sync.Mutex
	views map[string]V
	err   error
}

// retry is much quicker than client-go's default, so that status is true soon after an outage.
var retry = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 10, Cap: 3 * time.Second}

// Start mirrors until ctx ends. Only what view returns is kept.
func Start[T Object, V any](ctx context.Context, query Query, view func(T) V, changed func(Change[V]), healthChanged func()) *Mirror[T, V] {
	return StartFrom(ctx, cache.NewFilteredListWatchFromClient(query.Client, query.Resource, query.Namespace, func(options *metav1.ListOptions) {
		options.LabelSelector = query.Labels
		if query.Name != "" {
			options.FieldSelector = metav1.ObjectNameField + "=" + query.Name
		}
	}), view, changed, healthChanged)
}

// StartFrom is Start for objects that no Query can select.
func StartFrom[T Object, V any](ctx context.Context, source *cache.ListWatch, view func(T) V, changed func(Change[V]), healthChanged func()) *Mirror[T, V] {
	return (&Mirror[T, V]{view: view, changed: changed, healthChanged: healthChanged}).start(ctx, source)
}

func (m *Mirror[T, V]) start(ctx context.Context, source *cache.ListWatch) *Mirror[T, V] {
	m.answered = make(chan struct{})
	m.answer = sync.OnceFunc(func() { close(m.answered) })

	// Failures are reported by Views, once, rather than logged at every retry.
	silent, backoff := logr.Discard(), retry
	reflector := cache.NewReflectorWithOptions(m.withHealth(source), nil, store[T, V]{m}, cache.ReflectorOptions{Name: "mirror", Logger: &silent, Backoff: &backoff})
	go reflector.RunWithContext(logr.NewContext(ctx, silent))
	return m
}

// Views returns the views in order of name, or why they cannot be trusted. It waits for the first answer.
func (m *Mirror[T, V]) Views(ctx context.Context) ([]V, error) {
	select {
	case <-m.answered:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	views := make([]V, 0, len(m.views))
	for _, name := range slices.Sorted(maps.Keys(m.views)) {
		views = append(views, m.views[name])
	}
	return views, m.err
}

// plainList opts out of streaming lists, which cost a round of waiting that tiny lists do not repay.
type plainList struct{ *cache.ListWatch }

func (plainList) IsWatchListSemanticsUnSupported() bool { return true }

func (m *Mirror[T, V]) withHealth(inner *cache.ListWatch) cache.ListerWatcher {
	return plainList{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := inner.ListWithContext(ctx, options)
			if err != nil {
				m.setHealth(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			stream, err := inner.WatchWithContext(ctx, options)
			m.setHealth(err)
			return stream, err
		},
	}}
}

func (m *Mirror[T, V]) setHealth(err error) {
	m.mu.Lock()
	flipped := (m.err == nil) != (err == nil)
	m.err = err
	m.mu.Unlock()
	m.answer()
	if flipped {
		m.healthChanged()
	}
}
