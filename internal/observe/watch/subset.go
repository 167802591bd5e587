package watch

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// pageSize bounds the memory that a list takes, however many objects the filter drops.
const pageSize = 250

// Filter says which objects a Subset holds.
type Filter[T Object] struct {
	// Keep says whether an object matters, and may trim it. A change is news only if it changes the summary.
	Keep func(T) (summary string, matters bool)
	// PerNamespace, if set, is the most that are held of one namespace.
	PerNamespace int
}

// Subset mirrors the objects that pass a filter which the API server cannot apply.
type Subset[T Object, V any] struct {
	*Mirror[T, V]
	filter Filter[T]

	// summaries, by namespace and name, and isNews belong to the reflector's goroutine.
	summaries map[string]map[string]string
	isNews    bool
	overfull  sync.Map
}

// StartSubset mirrors until ctx ends. It calls news after a change that matters, and when the watch starts or stops failing.
func StartSubset[T Object, V any](ctx context.Context, source *cache.ListWatch, filter Filter[T], view func(T) V, news func()) *Subset[T, V] {
	s := &Subset[T, V]{filter: filter}
	s.Mirror = &Mirror[T, V]{view: view, admit: s.admit, healthChanged: news, changed: func(change Change[V]) {
		if s.isNews || change.Relisted {
			news()
		}
	}}
	s.start(ctx, &cache.ListWatch{
		// The reflector would take any version. One from a lagging API server could make an object look deleted.
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return s.list(ctx, source)
		},
		WatchFuncWithContext: source.WatchWithContext,
	})
	return s
}

// Overfull returns the namespaces of which objects were turned away.
func (s *Subset[T, V]) Overfull() sets.Set[string] {
	namespaces := sets.New[string]()
	for key := range s.overfull.Range {
		namespace, _ := key.(string)
		namespaces.Insert(namespace)
	}
	return namespaces
}

func (s *Subset[T, V]) admit(object T, deleted bool) bool {
	summary, matters := s.filter.Keep(object)
	namespace, name, limit := object.GetNamespace(), object.GetName(), s.filter.PerNamespace
	earlier, held := s.summaries[namespace][name]
	switch {
	case deleted || !matters:
		if delete(s.summaries[namespace], name); len(s.summaries[namespace]) == 0 {
			delete(s.summaries, namespace)
		}
		// What was turned away comes back with its next change, and a lock that is in use keeps changing.
		if len(s.summaries[namespace]) <= limit/2 {
			s.overfull.Delete(namespace)
		}
		s.isNews = held
		return false
	case !held && limit > 0 && len(s.summaries[namespace]) >= limit:
		_, known := s.overfull.Swap(namespace, true)
		s.isNews = !known
		return false
	case s.summaries[namespace] == nil:
		s.summaries[namespace] = map[string]string{}
	}
	s.summaries[namespace][name], s.isNews = summary, !held || earlier != summary
	return true
}

func (s *Subset[T, V]) list(ctx context.Context, source *cache.ListWatch) (runtime.Object, error) {
	s.summaries = map[string]map[string]string{}
	s.overfull.Clear()
	kept := &metav1.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		// Each item is copied, or it would keep its whole page in memory.
		if err := meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			object, err := as[T](item)
			if err == nil && s.admit(object, false) {
				kept.Items = append(kept.Items, runtime.RawExtension{Object: object})
			}
			return err
		}); err != nil {
			return nil, err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		if kept.ResourceVersion, options.Continue = position.GetResourceVersion(), position.GetContinue(); options.Continue == "" {
			return kept, nil
		}
	}
}
