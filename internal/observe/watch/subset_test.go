package watch

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

func TestSubsetHoldsABoundedPartOfEachNamespaceAndTellsOnlyOfNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		object := func(namespace, name, holder string) *corev1.ConfigMap {
			return &corev1.ConfigMap{Namespace: namespace, Name: name, Data: map[string]string{"holder": holder}}
		}
		var all []corev1.ConfigMap
		for i := range 3 * pageSize {
			all = append(all, *object("flood", fmt.Sprint(i), "a"))
		}
		all = append(all, *object("quiet", "lock", "a"), *object("quiet", "settings", ""))
		events, news := apiwatch.NewFake(), new(atomic.Int32)
		subset := StartSubset(t.Context(), &cache.ListWatch{
			ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
				g.Expect(options).To(And(HaveField("ResourceVersion", ""), HaveField("Limit", BeEquivalentTo(pageSize))))
				from, _ := strconv.Atoi(options.Continue)
				page := &corev1.ConfigMapList{Items: all[from:min(from+pageSize, len(all))]}
				if from+pageSize < len(all) {
					page.Continue = strconv.Itoa(from + pageSize)
				}
				return page, nil
			},
			WatchFuncWithContext: func(context.Context, metav1.ListOptions) (apiwatch.Interface, error) { return events, nil },
		}, Filter[*corev1.ConfigMap]{
			PerNamespace: 2, Weight: func(c *corev1.ConfigMap) int { return len(c.Data["holder"]) },
			Keep: func(c *corev1.ConfigMap) (string, bool) { return c.Data["holder"], c.Data["holder"] != "" },
		}, func(c *corev1.ConfigMap) string { return c.Name + "=" + c.Data["holder"] }, func() { news.Add(1) })
		g.Expect(subset.Views(t.Context())).To(HaveExactElements("0=a", "1=a", "lock=a"))
		g.Expect(subset.Overfull()).To(And(HaveLen(1), HaveKey("flood")))

		isNews := func(change apiwatch.EventType, c *corev1.ConfigMap) bool {
			news.Store(0)
			events.Action(change, c)
			synctest.Wait()
			return news.Load() > 0
		}
		g.Expect(isNews(apiwatch.Modified, object("quiet", "lock", "a"))).To(BeFalse())
		g.Expect(isNews(apiwatch.Modified, object("quiet", "settings", ""))).To(BeFalse())
		g.Expect(isNews(apiwatch.Added, object("flood", "more", "a"))).To(BeFalse())
		g.Expect(isNews(apiwatch.Modified, object("quiet", "lock", "b"))).To(BeTrue())
		g.Expect(subset.Views(t.Context())).To(HaveExactElements("0=a", "1=a", "lock=b"))

		g.Expect(isNews(apiwatch.Modified, object("quiet", "lock", ""))).To(BeTrue())
		g.Expect(isNews(apiwatch.Deleted, object("flood", "0", "a"))).To(BeTrue())
		g.Expect(isNews(apiwatch.Modified, object("flood", "7", "a"))).To(BeTrue())
		g.Expect(subset.Views(t.Context())).To(HaveExactElements("1=a", "7=a"))

		// An object that grows past the limit is let go.
		g.Expect(isNews(apiwatch.Added, object("heavy", "grows", "ab"))).To(BeTrue())
		g.Expect(isNews(apiwatch.Modified, object("heavy", "grows", "abc"))).To(BeTrue())
		g.Expect(subset.Views(t.Context())).To(HaveExactElements("1=a", "7=a"))
		g.Expect(subset.Overfull()).To(And(HaveLen(2), HaveKey("flood"), HaveKey("heavy")))

		// What was turned away, and has not changed since, comes back once the watch has timed out.
		all = all[9:10]
		timedOut := events
		events = apiwatch.NewFake()
		timedOut.Stop()
		time.Sleep(time.Minute)
		g.Expect(subset.Views(t.Context())).To(HaveExactElements("9=a"))
		g.Expect(subset.Overfull()).To(BeEmpty())
	})
}
