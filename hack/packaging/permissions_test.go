package packaging

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAPermissionNeedsItsReason(t *testing.T) {
	g := NewWithT(t)
	const marker = rbacMarker + `groups="",namespace=own,resources=secrets,resourceNames=tls,verbs=get;update` + "\n"
	g.Expect(permissionRows("package p\n\n// Its certificate.\n" + marker)).
		To(Equal("| Its certificate. | get, update `secrets` named `tls` in its own namespace |\n"))
	_, err := permissionRows("// Something else.\n\n" + marker)
	g.Expect(err).To(MatchError(ContainSubstring("no comment says why")))
}
