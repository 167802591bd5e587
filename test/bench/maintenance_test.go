//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/cli"
	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/fixture"
	"leaseguard.io/leaseguard/test/fleet"
	"leaseguard.io/leaseguard/test/witness"
)

const (
	maintenanceControllers = 40
	// maintenanceReadiness is the initial delay of kubebuilder's readiness probe, in seconds.
	maintenanceReadiness = 5
)

type maintenanceBench struct {
	cluster *cluster.Cluster
	witness *witness.Witness
	members []fleet.Member
}

// TestMaintenance takes real pods into a window and out again: with the operator's defaults, and at the pace of an automatic stretch.
func TestMaintenance(t *testing.T) {
	g, ctx, b := NewWithT(t), t.Context(), &maintenanceBench{}
	var err error
	b.cluster, err = cluster.Start(ctx, t.Output())
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(b.cluster.Stop()).To(Succeed()) })
	b.witness, err = witness.Start(ctx, b.cluster.Dir())
	g.Expect(err).NotTo(HaveOccurred())
	defer b.witness.Close()
	g.Expect(fixture.LoadCandidate(ctx, b.cluster)).To(Succeed())
	g.Expect(b.cluster.InstallOperator(ctx)).To(Succeed())
	b.deploy(t)

	for _, round := range []struct {
		name  string
		flags []string
	}{{name: "Default"}, {"ThreeAtOnce", []string{"--max-planned-rollouts=3"}}} {
		t.Run(round.name, func(t *testing.T) {
			g := NewWithT(t)
			if round.flags != nil {
				g.Expect(b.cluster.InstallOperator(ctx, round.flags...)).To(Succeed())
			}
			b.measure(t, "doctor")
			b.measure(t, "maintenance", "prepare", "--for=1h")
			b.measure(t, "maintenance", "prepare", "--for=1h")
			b.measure(t, "maintenance", "end")
			for _, m := range b.members {
				g.Expect(witness.Overlaps(b.witness.TermsOn(m.Lock.String()))).To(BeEmpty())
			}
		})
	}
}

// deploy bridges every fourth controller, and gives every other a standby. None releases its Lease on exit.
func (b *maintenanceBench) deploy(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	client, err := b.cluster.Client()
	g.Expect(err).NotTo(HaveOccurred())
	usual := fixture.Election{LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second}
	for i := range maintenanceControllers {
		w := fixture.Elector{Election: usual}.Workload(failoverNamespace, fmt.Sprint("controller-", i)).ReportingTo(b.witness)
		deployment, guard := w.Deployment(int32(1+i%2)), w.Guard()
		deployment.Spec.MinReadySeconds, guard.Spec.Stretch.Standbys = maintenanceReadiness, v1alpha1.StandbysHonorRecord
		if i%8 < 2 {
			guard.Spec.Stretch.Method = v1alpha1.MethodBridge
		}
		g.Expect(w.Create(ctx, client, deployment, guard)).To(Succeed())
		b.members = append(b.members, fleet.Member{Workload: w, Guard: guard})
	}
	for i := range b.members {
		g.Expect(fleet.Fleet{Client: client, Members: b.members[i : i+1]}.AwaitSteady(ctx, 1+i%2)).To(Succeed())
	}
}

// measure runs the plugin, and gives each controller's time without a leader meanwhile. That includes any wait for its new pod.
func (b *maintenanceBench) measure(t *testing.T, args ...string) {
	var out bytes.Buffer
	started := time.Now()
	code := cli.Run(t.Context(), append([]string{"kubectl-leaseguard", "--kubeconfig", b.cluster.Kubeconfig(), "--namespace", failoverNamespace}, args...),
		genericiooptions.IOStreams{Out: &out, ErrOut: &out})
	took := time.Since(started)
	NewWithT(t).Expect(code).To(BeZero(), out.String())

	var gaps []time.Duration
	missed := 0
	for _, m := range b.members {
		gap := witness.Leaderless(b.witness.TermsOn(m.Lock.String()), started)
		if gaps = append(gaps, gap); gap >= 5*time.Second {
			missed++
		}
	}
	// Only Linux has this file.
	load, _ := os.ReadFile("/proc/loadavg")
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	t.Logf("%-30s %6.1f s; without a leader: median %.1f s, p90 %.1f s, worst %.1f s, %d of %d at 5 s or more; load %.14s\n%s", strings.Join(args, " "), took.Seconds(),
		quantile(gaps, 0.5).Seconds(), quantile(gaps, 0.9).Seconds(), quantile(gaps, 1).Seconds(), missed, len(gaps), load, lines[len(lines)-1])
}
