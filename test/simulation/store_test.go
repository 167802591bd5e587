package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// collection holds the objects of one resource. A stored object is never changed in place.
type collection struct {
	server   *apiServer
	kind     schema.GroupVersionKind
	resource schema.GroupResource
	objects  []client.Object
	changes  []change
	// changed is closed and replaced to wake the watches.
	changed chan struct{}
	caches  [instanceCount]watchCache
}

// watchCache serves one API server's watches. It is behind by lag until lagUntil, and stands still until frozenUntil.
type watchCache struct {
	lag                   time.Duration
	lagUntil, frozenUntil time.Time
	// compacted is the oldest version from which a watch can start.
	compacted int
}

// change is one entry of a resource's history.
type change struct {
	kind    watch.EventType
	object  client.Object
	version int
	// cached is when it reaches each watch cache.
	cached [instanceCount]time.Time
}

func indexOf(objects []client.Object, namespace, name string) int {
	return slices.IndexFunc(objects, func(o client.Object) bool { return o.GetName() == name && o.GetNamespace() == namespace })
}

func (c *collection) read(namespace, name string) (client.Object, error) {
	if i := indexOf(c.objects, namespace, name); i >= 0 {
		return c.objects[i], nil
	}
	return nil, apierrors.NewNotFound(c.resource, name)
}

func (c *collection) create(object client.Object) error {
	if indexOf(c.objects, object.GetNamespace(), object.GetName()) >= 0 {
		return apierrors.NewAlreadyExists(c.resource, object.GetName())
	}
	object.SetUID(types.UID(fmt.Sprintf("%s%d", strings.ToLower(c.kind.Kind), c.server.version)))
	object.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	c.record(watch.Added, object)
	return nil
}

// check fails unless the stored object has this one's UID and version.
func (c *collection) check(object client.Object) error {
	stored, err := c.read(object.GetNamespace(), object.GetName())
	if err == nil && (stored.GetUID() != object.GetUID() || stored.GetResourceVersion() != object.GetResourceVersion()) {
		return apierrors.NewConflict(c.resource, object.GetName(), errors.New("the object has been modified"))
	}
	return err
}

// record makes a change without conditions. The collection keeps the object.
func (c *collection) record(kind watch.EventType, object client.Object) {
	c.server.version++
	object.SetResourceVersion(strconv.Itoa(c.server.version))
	object.GetObjectKind().SetGroupVersionKind(c.kind)
	next := change{kind: kind, object: object, version: c.server.version}
	for i, cache := range c.caches {
		if next.cached[i] = cache.frozenUntil; time.Now().Before(cache.lagUntil) {
			next.cached[i] = later(cache.frozenUntil, time.Now().Add(cache.lag))
		}
	}
	c.changes, c.objects = append(c.changes, next), next.applyTo(c.objects)
	c.wakeWatches()
}

func (c *collection) wakeWatches() {
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c change) applyTo(objects []client.Object) []client.Object {
	switch i := indexOf(objects, c.object.GetNamespace(), c.object.GetName()); c.kind {
	case watch.Added:
		return append(objects, c.object)
	case watch.Deleted:
		return slices.Delete(objects, i, i+1)
	default:
		objects[i] = c.object
		return objects
	}
}

// cachedObjects returns what an API server's watch cache holds, and its version.
func (c *collection) cachedObjects(at *instance) (objects []client.Object, version int) {
	for _, change := range c.changes {
		if time.Now().Before(change.cached[at.index]) {
			return objects, change.version - 1
		}
		objects = change.applyTo(objects)
	}
	return objects, c.server.version
}

// table is a collection as the simulated components use it.
type table[T interface {
	client.Object
	DeepCopy() T
}] struct{ *collection }

// get returns nil if there is no such object.
func (t table[T]) get(namespace, name string) T {
	object, _ := t.read(namespace, name)
	typed, _ := object.(T)
	return typed
}

func (t table[T]) all() []T {
	all := make([]T, len(t.objects))
	for i, object := range t.objects {
		all[i], _ = object.(T)
	}
	return all
}

// update stores and returns an edited copy of the current object.
func (t table[T]) update(current T, edit func(T)) T {
	next := current.DeepCopy()
	edit(next)
	t.record(watch.Modified, next)
	return next
}

func (t table[T]) remove(current T) { t.record(watch.Deleted, current.DeepCopy()) }
