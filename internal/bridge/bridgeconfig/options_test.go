package bridgeconfig

import (
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestOptionsSurviveTheCommandLineAndBadOnesAreRefused(t *testing.T) {
	g := NewWithT(t)
	options := Options{Listen: netip.MustParseAddrPort("127.0.0.1:19743"), Leases: []string{"ns/a"}, Duration: time.Minute}
	g.Expect(ParseOptions(options.Args())).To(Equal(options))
	g.Expect(ParseOptions(append(options.Args(), "--file=token", "--file=namespace"))).To(Equal(options), "as an earlier release wrote them")
	for _, bad := range []string{"--listen=0.0.0.0:19743", "--duration=0s", "--lease=a", "--lease=ns/", "--other", "other"} {
		_, err := ParseOptions(append(options.Args(), bad))
		g.Expect(err).To(HaveOccurred(), bad)
	}
}
