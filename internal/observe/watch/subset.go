package watch

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// pageSize bounds the memory that a list takes, however many objects the filter drops.
const pageSize = 250

// Filter says which objects a Subset holds.
type Filter[T Object] struct {
	// Keep says whether an object matters, and may trim it. A change is news only if it changes the summary.
	Keep func(T) (summary string, matters bool)
	// PerNamespace, if set, is the most that is held of one namespace. Each object counts as one, or as its Weight.
	PerNamespace int
	Weight       func(T) int
}

// Subset mirrors the objects that pass a filter which the API server cannot apply.
type Subset[T Object, V any] struct {
	*Mirror[T, V]
	filter Filter[T]

	overfull sync.Map

	// The rest belongs to the reflector's goroutine. roomAgain means that an overfull namespace has shrunk to half its limit.
	shares            map[string]share
	isNews, roomAgain bool
}

// share is what is held of one namespace, by name.
type share struct {
	entries map[string]entry
	weight  int
}

type entry struct {
	summary string
	weight  int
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
		// Only a list brings back what was turned away. It waits for the watch to time out, so a tenant cannot cause one at will.
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			if s.roomAgain {
				return nil, apierrors.NewResourceExpired("listing again, since a namespace that was over its limit has room")
			}
			return source.WatchWithContext(ctx, options)
		},
	})
	return s
}

// Overfull returns the namespaces of which objects were turned away since the last list.
func (s *Subset[T, V]) Overfull() sets.Set[string] {
	namespaces := sets.New[string]()
	for key := range s.overfull.Range {
		namespace, _ := key.(string)
		namespaces.Insert(namespace)
	}
	return namespaces
}

func (s *Subset[T, V]) admit(object T, deleted bool) bool {
	next := entry{weight: 1}
	summary, matters := s.filter.Keep(object)
	if next.summary = summary; s.filter.Weight != nil {
		next.weight = s.filter.Weight(object)
	}
	namespace, limit := object.GetNamespace(), s.filter.PerNamespace
	earlier, held := s.remove(namespace, object.GetName())
	share := s.shares[namespace]
	switch _, overfull := s.overfull.Load(namespace); {
	case deleted || !matters:
		s.isNews, s.roomAgain = held, s.roomAgain || held && overfull && share.weight <= limit/2
		return false
	case limit > 0 && share.weight+next.weight > limit:
		s.overfull.Store(namespace, true)
		s.isNews = held || !overfull
		return false
	case share.entries == nil:
		share.entries = map[string]entry{}
	}
	share.entries[object.GetName()] = next
	share.weight += next.weight
	s.shares[namespace], s.isNews = share, !held || earlier.summary != summary
	return true
}

func (s *Subset[T, V]) remove(namespace, name string) (earlier entry, held bool) {
	share := s.shares[namespace]
	earlier, held = share.entries[name]
	delete(share.entries, name)
	share.weight -= earlier.weight
	if s.shares[namespace] = share; len(share.entries) == 0 {
		delete(s.shares, namespace)
	}
	return earlier, held
}

func (s *Subset[T, V]) list(ctx context.Context, source *cache.ListWatch) (runtime.Object, error) {
	s.shares, s.roomAgain = map[string]share{}, false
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
