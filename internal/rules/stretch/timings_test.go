package stretch

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/profile"
)

var flags = v1alpha1.Knobs{LeaseDuration: leaseFlag, RenewDeadline: renewFlag, RetryPeriod: retryFlag}

func between(random *rand.Rand, low, high time.Duration) time.Duration {
	return low + time.Duration(random.Int64N(int64(high-low))).Truncate(100*time.Millisecond)
}

// stockTimings are any that client-go accepts, safe or not.
func stockTimings(random *rand.Rand) (t knob.Timings) {
	t.Retry = between(random, 300*time.Millisecond, 30*time.Second)
	t.Renew = between(random, t.Retry*12/10+time.Second, t.Retry*2+time.Minute).Truncate(100 * time.Millisecond)
	t.Lease = between(random, t.Renew+time.Second, 3*t.Renew+2*time.Second)
	return t
}

func setTimings(x *target, t knob.Timings) {
	args(leaseFlag+"="+t.Lease.String(), renewFlag, t.Renew.String(), retryFlag+"="+t.Retry.String())(x)
}

// overrun is how long past the end of its lease a leader that is cut off may work. It is negative if that is safe.
func overrun(t knob.Timings, releases bool) time.Duration {
	worksFor := t.Retry + t.Renew
	if releases {
		worksFor += t.Renew
	}
	return worksFor - t.Lease.Truncate(time.Second)
}

func randomGoal(x *target, random *rand.Rand) {
	if random.IntN(2) == 0 {
		x.spec().LeaseDuration = v1alpha1.Duration(between(random, 10*time.Second, 10*time.Minute).String())
	}
	if random.IntN(2) == 0 {
		x.spec().RenewDeadline = v1alpha1.Duration(between(random, 3*time.Second, x.spec().LeaseDurationOrDefault()).String())
	}
}

func expectSafeAndLonger(x *target, before, after knob.Timings, releases bool, seed uint64) {
	x.t.Helper()
	about := []any{"seed %d: %s became %s", seed, before, after}
	x.Expect(overrun(after, releases)).To(BeNumerically("<", 0), about...)
	x.Expect(after.Renew).To(And(BeNumerically(">", after.Retry*12/10), BeNumerically(">", before.Renew)), about...)
	x.Expect(after.Lease).To(And(BeNumerically(">=", before.Lease), BeNumerically("<=", max(before.Lease, x.spec().LeaseDurationOrDefault()))), about...)
}

// The timings are read back from the pods that the webhook would make, so this covers the planner, the annotation and the knobs.
func TestEveryStretchedPodHasSafeTimings(t *testing.T) {
	const seeds = 3000
	stretched := 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		x, before, releases := newTarget(t, declared), stockTimings(random), random.IntN(2) == 0
		if releases {
			unprofiled(x)
		}
		setTimings(x, before)
		x.election.Record.Duration, x.election.History.Period = before.Lease.Truncate(time.Second), before.Retry
		randomGoal(x, random)
		if len(x.settle().Steps) == 0 {
			continue
		}
		stretched++
		read := func(pod *corev1.Pod) knob.Timings {
			timings, err := knob.Read(&pod.Spec.Containers[0], flags)
			x.Expect(err).NotTo(HaveOccurred())
			return timings
		}
		after := read(x.addPod(true))
		expectSafeAndLonger(x, before, after, releases, seed)
		x.Expect(after.Retry).To(Equal(before.Retry))

		// The owner changes its flags while LeaseGuard is paused. The old annotation must not make them unsafe.
		changed := stockTimings(random)
		setTimings(x, changed)
		after = read(x.addPod(true))
		x.Expect(overrun(after, releases)).To(BeNumerically("<=", max(-time.Millisecond, overrun(changed, releases))), "seed %d: %s became %s", seed, changed, after)
		x.Expect(after.Invalid()).To(BeEmpty(), "seed %d: %s became %s", seed, changed, after)
	}
	NewWithT(t).Expect(stretched).To(BeNumerically(">", seeds/3))
}

func TestEveryPodStretchedThroughOneValueHasSafeTimings(t *testing.T) {
	for _, name := range []string{"registry.k8s.io/ingress-nginx/controller:v1.12.0", "nvcr.io/nvidia/gpu-operator:v25.3.0"} {
		stretched := 0
		for seed := range uint64(200) {
			x := newTarget(t, declared, image(name), args("gpu-operator", "--leader-elect"))
			matches, err := profile.For(x.workload, "")
			x.Expect(err).NotTo(HaveOccurred())
			match := matches[0]
			x.election.Record.Duration = match.Defaults.Lease
			randomGoal(x, rand.New(rand.NewPCG(seed, 0)))
			if len(x.settle().Steps) == 0 {
				continue
			}
			stretched++
			value, err := knob.Duration(&x.addPod(true).Spec.Containers[0], match.Derived.Knob, match.Derived.Format)
			x.Expect(err).NotTo(HaveOccurred())
			expectSafeAndLonger(x, match.Defaults, match.Derived.Timings(value), !match.NeverReleases, seed)
		}
		NewWithT(t).Expect(stretched).To(BeNumerically(">", 100), name)
	}
}
