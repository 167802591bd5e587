//go:build soak

package soak

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"leaseguard.io/leaseguard/test/cluster"
)

// TestSoak runs for SOAK (30m), from SEED (the time).
func TestSoak(t *testing.T) {
	g := NewWithT(t)
	log.SetLogger(logr.Discard())
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK"), "30m"))
	g.Expect(err).NotTo(HaveOccurred(), "SOAK must be a duration")
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), strconv.FormatInt(time.Now().Unix(), 10)), 10, 64)
	g.Expect(err).NotTo(HaveOccurred(), "SEED must be a whole number")
	t.Logf("SEED=%d SOAK=%s", seed, length)

	c, err := cluster.Start(t.Context(), t.Output())
	g.Expect(err).NotTo(HaveOccurred())
	var record *Record
	defer func() {
		if t.Failed() {
			keepEvidence(t, c, record)
		}
		g.Expect(c.Stop()).To(Succeed())
	}()
	t.Logf("KUBECONFIG=%s", c.Kubeconfig())

	record, err = Run(t.Context(), c, Options{
		Seed: seed, Length: length, LongestFault: 25 * time.Second, NodeFaults: true, TrueWithin: 10 * time.Second, Log: t.Output(),
	})
	g.Expect(err).NotTo(HaveOccurred())
	t.Log(record)
	for _, verdict := range record.Verdicts() {
		if len(verdict.Violations) > 0 {
			t.Errorf("Not shown: %s", verdict.Claim)
		}
	}
}

// keepEvidence saves what explains a failure, before the cluster goes.
func keepEvidence(t *testing.T, c *cluster.Cluster, record *Record) {
	g := NewWithT(t)
	dir, err := os.MkdirTemp("", "soak-") //nolint:usetesting // It must outlast the test.
	g.Expect(err).NotTo(HaveOccurred())
	encoded, err := json.MarshalIndent(record, "", " ")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(filepath.Join(dir, "record.json"), encoded, 0o600)).To(Succeed())
	for file, command := range map[string]*exec.Cmd{
		"objects.yaml": c.KubectlCommand(t.Context(), "get", "leaseguards,leases,configmaps,pods,nodes", "--all-namespaces", "--output=yaml"),
		"operator.log": c.KubectlCommand(t.Context(), "logs", "--namespace", cluster.OperatorNamespace, "--selector", cluster.OperatorSelector, "--tail=-1", "--prefix"),
	} {
		// An error's text is kept in place of the output.
		output, _ := command.CombinedOutput()
		g.Expect(os.WriteFile(filepath.Join(dir, file), output, 0o600)).To(Succeed())
	}
	t.Logf("The record, the objects and the operator's log are in %s", dir)
}
