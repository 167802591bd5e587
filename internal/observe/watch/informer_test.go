package watch

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

func TestAnInformerCatchesUpSoonAfterALongOutage(t *testing.T) {
	// One of these sleeps until a time on the real clock.
	handlers := utilruntime.ErrorHandlers
	utilruntime.ErrorHandlers = nil
	defer func() { utilruntime.ErrorHandlers = handlers }()

	synctest.Test(t, func(t *testing.T) {
		pod := func(namespace, version string) corev1.Pod {
			return corev1.Pod{Namespace: namespace, Name: "pod", ResourceVersion: version}
		}
		var served atomic.Pointer[corev1.PodList]
		served.Store(&corev1.PodList{Items: []corev1.Pod{pod("changed", "1"), pod("deleted", "2")}})
		var stream atomic.Pointer[apiwatch.FakeWatcher]
		informer := NewInformer(plainList{&cache.ListWatch{
			ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
				if list := served.Load(); list != nil {
					return list, nil
				}
				return nil, apierrors.NewServiceUnavailable("down")
			},
			WatchFuncWithContext: func(context.Context, metav1.ListOptions) (apiwatch.Interface, error) {
				stream.Store(apiwatch.NewFake())
				return stream.Load(), nil
			},
		}}, &corev1.Pod{}, 0, nil)
		go informer.RunWithContext(t.Context())

		g := NewWithT(t)
		synctest.Wait()
		g.Expect(informer.HasSynced()).To(BeTrue())
		stream.Load().Add(new(pod("watched", "3")))
		synctest.Wait()
		g.Expect(informer.GetStore().ListKeys()).To(ConsistOf("changed/pod", "deleted/pod", "watched/pod"))

		served.Store(nil)
		stream.Load().Error(&apierrors.NewResourceExpired("compacted").ErrStatus)
		time.Sleep(90 * time.Second)
		served.Store(&corev1.PodList{Items: []corev1.Pod{pod("changed", "4"), pod("added", "5")}})
		time.Sleep(5 * time.Second)
		g.Expect(informer.GetStore().List()).To(ConsistOf(new(pod("changed", "4")), new(pod("added", "5"))))
	})
}
