package discover

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"leaseguard.io/leaseguard/internal/model/workload"
)

// maxSelectedLists is how many selectors of a namespace get a list of their own. The API server may go through
// the whole namespace for each, so the others share one list of all its pods.
const maxSelectedLists = 8

type podRead = func() ([]*corev1.Pod, error)

// podLists holds each namespace's reads, by selector.
type podLists struct {
	mu    sync.Mutex
	reads map[string]map[string]podRead
	// selectedOnly never lists a whole namespace, which takes more memory than all else that the operator holds.
	selectedOnly bool
}

func (inv *inventory) selectedPods(ctx context.Context, namespace string, selector labels.Selector) ([]*corev1.Pod, error) {
	pods, err := inv.podList(ctx, namespace, selector)()
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !selector.Matches(labels.Set(pod.Labels)) }), err
}

// podList returns a read, made once, of at least the selected pods.
func (inv *inventory) podList(ctx context.Context, namespace string, selector labels.Selector) podRead {
	inv.pods.mu.Lock()
	defer inv.pods.mu.Unlock()
	if inv.pods.reads == nil {
		inv.pods.reads = map[string]map[string]podRead{}
	}
	if inv.pods.reads[namespace] == nil {
		inv.pods.reads[namespace] = map[string]podRead{}
	}
	reads := inv.pods.reads[namespace]
	if reads[selector.String()] == nil && len(reads) >= maxSelectedLists && !inv.pods.selectedOnly {
		selector = labels.Everything()
	}
	if reads[selector.String()] == nil {
		reads[selector.String()] = sync.OnceValues(func() ([]*corev1.Pod, error) {
			pods, _, err := inv.live.Pods(ctx, namespace, selector)
			return pods, err
		})
	}
	return reads[selector.String()]
}

// podsOf returns a workload's own pods, or none if they cannot be read.
func (inv *inventory) podsOf(ctx context.Context, w *workload.Workload) []*corev1.Pod {
	var pods []*corev1.Pod
	selector, err := metav1.LabelSelectorAsSelector(w.Selector)
	if err == nil {
		pods, err = inv.selectedPods(ctx, w.Namespace, selector)
	}
	inv.unseen.goOnWithout(err)
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !w.Owns(pod) })
}
