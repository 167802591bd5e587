//go:build bench

package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/test/match"
	"leaseguard.io/leaseguard/test/system"
)

func medianOf(runs int, do func()) time.Duration {
	times := make([]time.Duration, runs)
	for i := range times {
		started := time.Now()
		do()
		times[i] = time.Since(started)
	}
	return quantile(times, 0.5)
}

// timeCommand is the median of three runs, each of which must name every target.
func (c *scaleCluster) timeCommand(targets []*scaleTarget, program string, args ...string) time.Duration {
	outputs := make([]string, 0, 3)
	took := medianOf(cap(outputs), func() { outputs = append(outputs, c.run(program, args...)) })
	for _, out := range outputs {
		c.Expect(slices.DeleteFunc(slices.Clone(targets), func(t *scaleTarget) bool { return strings.Contains(out, t.Name) })).To(BeEmpty())
	}
	return took
}

func (c *scaleCluster) deleteGuards() {
	for i := range crowdNamespaces + 1 {
		namespace := crowdNamespace(i)
		if i == crowdNamespaces {
			namespace = metav1.NamespaceDefault
		}
		c.Expect(c.client.DeleteAllOf(c.t.Context(), &v1alpha1.LeaseGuard{}, client.InNamespace(namespace))).To(Succeed())
	}
}

// TestScalePlugin times the plugin on the large cluster, beside the kubectl command that a person would start from.
func TestScalePlugin(t *testing.T) {
	c := newScaleCluster(t)
	plugin := c.build("./cmd/kubectl-leaseguard")
	c.addCrowd()
	targets := c.addTargets(100, false, 2*time.Second, new(atomic.Int64))
	c.deleteGuards()
	peer := c.timeCommand(targets, c.kubectl, "get", "pods,configmaps,leases", "-A", "-o", "json")
	t.Logf("kubectl get pods,configmaps,leases -A -o json: %s", peer)
	for _, command := range []string{"doctor", "discover"} {
		ours := c.timeCommand(targets, plugin, command, "-A")
		t.Logf("%s -A: %s, %.1fx sooner", command, ours, float64(peer)/float64(ours))
	}

	c.each(len(targets), func(ctx context.Context, i int) error { return c.die(ctx, targets[i]) })
	// It exits 2 on a Critical finding.
	var out string
	took := medianOf(1, func() { out, _ = system.Output(c.command(plugin, "doctor", "-A")) })
	c.Expect(out).To(ContainSubstring("Vacant"))
	t.Logf("doctor -A, once all have failed on a node whose kubelet hangs: %s", took)
}

// TestScaleCommands times every other way in, with one guard and with a thousand.
func TestScaleCommands(t *testing.T) {
	for _, count := range []int{1, 1000} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			c := newScaleCluster(t)
			binary, plugin := c.build("."), c.build("./cmd/kubectl-leaseguard")
			all := c.addTargets(count, false, 10*time.Second, new(atomic.Int64))
			operator := c.startOperator(binary)
			c.awaitLed(count)

			one, in := all[:1], "--namespace="+all[0].Namespace
			beside := func(targets []*scaleTarget, ours, theirs []string) {
				t.Logf("%s: %s; kubectl %s: %s", ours, c.timeCommand(targets, plugin, ours...), theirs, c.timeCommand(targets, c.kubectl, theirs...))
			}
			beside(one, []string{"status", in, one[0].Name}, []string{"describe", "leaseguard", in, one[0].Name})
			beside(all, []string{"status", "-A"}, []string{"get", "leaseguards", "-A"})
			beside(one, []string{"doctor", in, "deployment/" + one[0].Name}, []string{"describe", "deployment", in, one[0].Name})
			beside(all, []string{"doctor", "-A"}, []string{"get", "pods,configmaps,leases", "-A", "-o", "json"})
			// In a narrower chart the names would be shortened.
			t.Setenv("COLUMNS", "120")
			beside(all, []string{"history", "-A"}, []string{"get", "leaseguards", "-A", "-o", "json"})

			t.Logf("a scrape of %d series: %s", len(operator.scrape()), medianOf(9, func() { operator.fetchMetrics() }))
			t.Logf("from a pause to its status: %s", c.timeStatus(one[0].Guard(), func(guard *v1alpha1.LeaseGuard) error {
				return c.client.Patch(t.Context(), guard, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"annotations":{"`+v1alpha1.PausedAnnotation+`":"true"}}}`)))
			}, match.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReadyPaused)))
			c.Expect(c.client.Delete(t.Context(), one[0].Guard())).To(Succeed())
			t.Logf("from a new guard to its status: %s", c.timeStatus(one[0].Guard(), func(guard *v1alpha1.LeaseGuard) error {
				return c.client.Create(t.Context(), guard)
			}, match.Led()))
		})
	}
}

// timeStatus is how long after a write the guard matches, as a watcher sees it.
func (c *scaleCluster) timeStatus(guard *v1alpha1.LeaseGuard, write func(*v1alpha1.LeaseGuard) error, want types.GomegaMatcher) time.Duration {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	c.Expect(write(guard)).To(Succeed())
	return medianOf(1, func() {
		events, err := c.client.Watch(ctx, &v1alpha1.LeaseGuardList{}, client.InNamespace(guard.Namespace), client.MatchingFields{metav1.ObjectNameField: guard.Name},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: guard.ResourceVersion}})
		c.Expect(err).NotTo(HaveOccurred())
		defer events.Stop()
		for event := range events.ResultChan() {
			if matches, _ := want.Match(event.Object); matches {
				return
			}
		}
		c.t.Fatalf("guard %s never matched", guard.Name)
	})
}

// TestExplain times a diagnosis of a short log and of a long one, beside the grep that a person would start from.
func TestExplain(t *testing.T) {
	c := &scaleCluster{WithT: NewWithT(t), t: t, random: seeded(t)}
	plugin := c.build("./cmd/kubectl-leaseguard")
	for _, size := range []int{10 << 10, 100 << 20} {
		var log strings.Builder
		for log.Len() < size {
			fmt.Fprintf(&log, `{"level":"info","ts":"2030-01-01T00:00:00Z","msg":"Reconciled","name":%q,"detail":%q}`+"\n", c.text(20), c.text(c.random.IntN(200)))
		}
		log.WriteString("E0101 00:00:00.000000 1 leaderelection.go:436] error retrieving resource lock ns/lock: etcdserver: request timed out\n")
		file := filepath.Join(t.TempDir(), "log")
		c.Expect(os.WriteFile(file, []byte(log.String()), 0o600)).To(Succeed())
		t.Logf("%d KiB: explain %s; grep -iE 'leader|lease' %s", size>>10,
			medianOf(3, func() { c.Expect(c.run(plugin, "explain", file)).To(ContainSubstring("APITimeout")) }),
			medianOf(3, func() { c.run("grep", "-iE", "leader|lease", file) }))
	}
}
