package watch

import (
	"fmt"

	"k8s.io/client-go/tools/cache"
)

// store is the side of a Mirror that client-go's reflector writes to.
type store[T Object, V any] struct{ *Mirror[T, V] }

func (s store[T, V]) Add(object any) error    { return s.put(object, false) }
func (s store[T, V]) Update(object any) error { return s.put(object, false) }
func (s store[T, V]) Delete(object any) error { return s.put(object, true) }
func (s store[T, V]) Resync() error           { return nil }

func (s store[T, V]) viewOf(object any) (name string, view V, err error) {
	typed, err := as[T](object)
	if err != nil {
		return "", view, err
	}
	return cache.MetaObjectToName(typed).String(), s.view(typed), nil
}

func (s store[T, V]) put(object any, deleted bool) error {
	if typed, ok := object.(T); ok && s.admit != nil {
		deleted = !s.admit(typed, deleted)
	}
	name, view, err := s.viewOf(object)
	if err != nil {
		return err
	}
	s.mu.Lock()
	if deleted {
		delete(s.views, name)
	} else {
		s.views[name] = view
	}
	s.mu.Unlock()
	s.changed(Change[V]{View: view, Deleted: deleted})
	return nil
}

func (s store[T, V]) Replace(objects []any, _ string) error {
	views := make(map[string]V, len(objects))
	changes := make([]Change[V], 0, len(objects))
	for _, object := range objects {
		name, view, err := s.viewOf(object)
		if err != nil {
			return err
		}
		views[name] = view
		changes = append(changes, Change[V]{View: view, Relisted: true})
	}
	s.mu.Lock()
	for name, view := range s.views {
		if _, kept := views[name]; !kept {
			changes = append(changes, Change[V]{View: view, Deleted: true, Relisted: true})
		}
	}
	s.views = views
	s.mu.Unlock()
	for _, change := range changes {
		s.changed(change)
	}
	return nil
}

func as[T Object](object any) (T, error) {
	typed, ok := object.(T)
	if !ok {
		return typed, fmt.Errorf("unexpected %T in a watch", object)
	}
	return typed, nil
}
