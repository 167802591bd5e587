package stretch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

func TestADefaultRetryPeriodThatCostsDeadlineIsShortened(t *testing.T) {
	const lease, renew, retry = "--leader-election-lease-duration=", "--leader-election-renew-deadline=", "--leader-election-retry-period="
	for name, c := range map[string]struct{ given, want []string }{
		"the default":            {[]string{"--v=2"}, []string{"--v=2", lease + "137s", renew + "65s", retry + "2s"}},
		"one that the user set":  {[]string{retry + "15s"}, []string{lease + "137s", renew + "60s", retry + "15s"}},
		"one that costs nothing": {[]string{retry + "5s"}, []string{lease + "137s", renew + "65s", retry + "5s"}},
	} {
		t.Run(name, func(t *testing.T) {
			x := newTarget(t, fromChart("cert-manager", "cert-manager-controller:v1.21.1", c.given...))
			x.Expect(x.settle()).To(label())
			x.rollOut(137 * time.Second)
			x.wait(16 * time.Second)
			x.Expect(x.pods[0].Spec.Containers[0].Args).To(ConsistOf(c.want))
			x.Expect(x.settle()).To(say(v1alpha1.StretchedInForce))
		})
	}
}

func TestAShortenedRetryPeriodGivesWayToTheUsers(t *testing.T) {
	x := newTarget(t, fromChart("cert-manager", "cert-manager-controller:v1.21.1", "--v=2"))
	x.Expect(x.settle()).To(label())
	setting, err := Decode(x.status().Setting)
	x.Expect(err).NotTo(HaveOccurred())
	x.rollOut(137 * time.Second)

	pod := x.pods[0].DeepCopy()
	pod.Spec.Containers[0].Args = []string{"--leader-election-retry-period=15s"}
	_, err = setting.Apply(pod, "")
	x.Expect(err).To(MatchError(ContainSubstring("is over 6s")), "a 65 s deadline is not safe with it")
}
