//go:build e2e

package e2e

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/test/cluster"
	"leaseguard.io/leaseguard/test/soak"
)

var _ = Describe("A short soak", Serial, Label("soak"), func() {
	It("ends with one leader at a time, no wrong write and true conditions", func(ctx context.Context) {
		// Its faults hit a whole cluster, so it has its own.
		own, err := cluster.Start(ctx, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(own.Stop)

		// This seed begins with a kill of the operator, a freeze, refused calls and a compaction.
		// The other specs share the cores, so the limit on a wrong status is looser than in `make soak`.
		record, err := soak.Run(ctx, own, soak.Options{
			Seed: 4671, Length: 60 * time.Second, LongestFault: 8 * time.Second, Targets: 5, TrueWithin: 45 * time.Second, Log: GinkgoWriter,
		})
		if errors.Is(err, cluster.ErrNotNative) {
			Skip(err.Error())
		}
		Expect(err).NotTo(HaveOccurred())
		GinkgoWriter.Print(record)
		Expect(record.Verdicts()).To(HaveEach(HaveField("Violations", BeEmpty())))
	})
})
