//go:build e2e

package e2e

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/test/cluster"
)

var _ = Describe("The harness", Label("harness"), func() {
	// A spec that finds no write in the audit log proves nothing unless writes do show there.
	It("sees the operator's writes in the audit log", func(ctx context.Context) {
		Eventually(ctx, testCluster.OperatorRequests).WithArguments(time.Time{}).
			Should(ContainElement(Satisfy(cluster.Request.IsWrite)))
	})
})
