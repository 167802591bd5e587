package lock_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/internal/model/lock"
)

const processSuffix = "_0c1d2e3f-4a5b-4c6d-8e7f-901234567890"

func TestIdentityIsUniqueOnlyWithAUUID(t *testing.T) {
	for holder, want := range map[string]lock.Identity{
		"web-0" + processSuffix:                  {Host: "web-0", Unique: true},
		"web-0":                                  {Host: "web-0"},
		"web-0-external-cert-manager-controller": {Host: "web-0"},
		"web-0_1234":                             {Host: "web-0_1234"},
		"web-0" + processSuffix + "x":            {Host: "web-0" + processSuffix + "x"},
	} {
		if got := lock.ParseIdentity(holder); got != want {
			t.Errorf("%s: got %+v, want %+v", holder, got, want)
		}
	}
}

func TestIdentityMatchesThePodsThatCouldProduceIt(t *testing.T) {
	long := strings.Repeat("a", 62) + "-tail"
	onNode := corev1.PodSpec{HostNetwork: true, NodeName: "node-1.example.com"}
	for _, c := range []struct {
		holder, pod string
		spec        corev1.PodSpec
		want        bool
	}{
		{holder: "web-1" + processSuffix, pod: "web-1", want: true},
		{holder: "web-1", pod: "web-10"},
		{holder: "web-10", pod: "web-1"},
		{holder: "web-1-b7k2pq9xzt", pod: "web-1"},
		{holder: "", pod: ""},
		{holder: processSuffix, pod: ""},
		{holder: "csi-a-b", pod: "csi.a.b", want: true},
		{holder: long[:62], pod: long, want: true},
		{holder: "fixed", pod: "web-1", spec: corev1.PodSpec{Hostname: "fixed"}, want: true},
		{holder: "other", pod: "web-1", spec: corev1.PodSpec{HostnameOverride: new("other")}, want: true},
		{holder: "node-1.example.com", pod: "web-1", spec: onNode, want: true},
		{holder: "node-1-example-com", pod: "web-1", spec: onNode, want: true},
		{holder: "node-1" + processSuffix, pod: "web-1", spec: onNode, want: true},
		{holder: "node-1", pod: "web-1", spec: corev1.PodSpec{NodeName: "node-1"}},
	} {
		pod := &corev1.Pod{Name: c.pod, Spec: c.spec}
		if got := lock.ParseIdentity(c.holder).CouldBe(pod); got != c.want {
			t.Errorf("%q in pod %q: got %t, want %t", c.holder, c.pod, got, c.want)
		}
	}
}

func TestOnlyLivePodIsTheOnlyNamesakeThatCanStillRun(t *testing.T) {
	type pods = []*corev1.Pod
	pod := func(uid types.UID, phase corev1.PodPhase) *corev1.Pod {
		return &corev1.Pod{Name: "web-0", UID: uid, Status: corev1.PodStatus{Phase: phase}}
	}
	id, current := lock.ParseIdentity("web-0"+processSuffix), pod("new", corev1.PodRunning)
	for name, c := range map[string]struct {
		newer, older pods
		want         *corev1.Pod
	}{
		"it is listed twice":         {pods{current}, pods{pod("new", corev1.PodPending)}, current},
		"its predecessor ended":      {pods{current}, pods{pod("old", corev1.PodSucceeded)}, current},
		"its predecessor may run on": {pods{current}, pods{pod("old", corev1.PodRunning)}, nil},
		"another was not admitted":   {pods{current, {Name: "web-0", Status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "NodePorts"}}}, nil, current},
		"it has ended since":         {pods{pod("new", corev1.PodFailed)}, pods{current}, nil},
	} {
		if got := id.OnlyLivePod(c.newer, c.older); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAnIdentityNamesThePodWhoseRandomNameOrUIDItContains(t *testing.T) {
	var pods []*corev1.Pod
	for uid, name := range map[types.UID]string{"uid-1": "web-x7k2p", "uid-2": "web-x7k2p-b9zzq", "uid-3": "csi.a-q4w5r"} {
		pods = append(pods, &corev1.Pod{Name: name, GenerateName: name[:len(name)-5], UID: uid})
	}
	for holder, want := range map[string]types.UID{
		"web-x7k2p-b7k2pq9xzt":            "uid-1",
		"apps/web-x7k2p:8080":             "uid-1",
		"web-x7k2pq.web-x7k2p":            "uid-1",
		"leader@uid-1":                    "uid-1",
		"web-x7k2p-b9zzq" + processSuffix: "uid-2",
		"web-x7k2p-b9zzq-b7k2pq9xzt":      "uid-2",
		"1700000000000-csi-a-q4w5r":       "uid-3",
		"web-x7k2pq":                      "",
		"myweb-x7k2p":                     "",
		"web-x7k2":                        "",
	} {
		var got types.UID
		for _, pod := range lock.ParseIdentity(holder).Pods(pods) {
			got += pod.UID
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", holder, got, want)
		}
	}
}
