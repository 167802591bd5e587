package machine

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestTheLogNamesTheConfigsWhoseTokenIsGone(t *testing.T) {
	const gone = `failed to get bootstrap token secret in order to refresh it: secrets \"bootstrap-token-abcdef\" not found`
	const stamp = "2030-01-01T00:00:00.5Z "
	lost, err := ReadLog(strings.NewReader(stamp + strings.Join([]string{
		`E0101 00:00:00.500000       1 controller.go:474] "Reconciler error" err="` + gone + `" controllerKind="KubeadmConfig" KubeadmConfig="a/text" namespace="a" name="text"`,
		`{"msg":"Reconciler error","KubeadmConfig":{"name":"json","namespace":"b"},"namespace":"b","name":"json","err":"` + gone + `"}`,
		`E0101 00:00:00.500000       1 controller.go:317] controller/kubeadmconfig "msg"="Reconciler error" "error"="` + gone + `" "name"="klogr" "namespace"="c"`,
		`"Reconciler error" err="failed to get bootstrap token secret in order to refresh it: i/o timeout" namespace="d" name="unreachable"`,
		`"Reconciler error" err="cluster not found" namespace="e" name="other"`,
	}, "\n"+stamp)))
	g, written := NewWithT(t), time.Date(2030, time.January, 1, 0, 0, 0, 5e8, time.UTC)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(lost).To(Equal(Lost{{Namespace: "a", Name: "text"}: written, {Namespace: "b", Name: "json"}: written, {Namespace: "c", Name: "klogr"}: written}))
}
