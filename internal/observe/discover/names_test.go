package discover

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/workload"
)

func TestMayName(t *testing.T) {
	long := strings.Repeat("controller-", 5) + "manager"
	for _, c := range []struct {
		kind       v1alpha1.TargetKind
		name, host string
		want       bool
	}{
		{v1alpha1.KindDeployment, "shop", "shop-5d8f7c9b64-x7k2p", true},
		{v1alpha1.KindDeployment, "shop", "shop-till-5d8f7c9b64-x7k2p", false},
		{v1alpha1.KindDeployment, "shop", "shop-0", false},
		{v1alpha1.KindDeployment, "shop", "", false},
		{v1alpha1.KindDeployment, long, long[:generatedPrefix] + "x7k2p", true},
		{v1alpha1.KindDeployment, long[:50], (long[:50] + "-5d8f7c9b64")[:generatedPrefix] + "x7k2p", true},
		{v1alpha1.KindDeployment, "controller", long[:generatedPrefix] + "x7k2p", false},
		{v1alpha1.KindStatefulSet, "shop", "shop-12", true},
		{v1alpha1.KindStatefulSet, "shop", "shop-1-build", false},
		{v1alpha1.KindDaemonSet, "shop", "shop-x7k2p", true},
		{v1alpha1.KindPod, "shop", "shop-x7k2p", false},
	} {
		if got := mayName(&workload.Workload{Ref: v1alpha1.TargetReference{Kind: c.kind, Name: c.name}}, c.host); got != c.want {
			t.Errorf("%s/%s may name %q = %t", c.kind, c.name, c.host, got)
		}
	}
}

func TestSettingsOf(t *testing.T) {
	for line, want := range map[string]settings{
		"--port=80 --selector-name=a --block-id=b --release-name=c": {},
		"--leader-elect":                                          {mentioned: true, on: true},
		"--enable-leader-election=false":                          {mentioned: true, off: true},
		"LEADER_ELECTION_ENABLED=true":                            {mentioned: true, on: true},
		"--election-id=Not/A/Name":                                {mentioned: true},
		"--leader-election-id cart":                               {mentioned: true, locks: []namedLock{{"shop", "cart", "manager"}}},
		"--leaderElectionID=cart":                                 {mentioned: true, locks: []namedLock{{"shop", "cart", "manager"}}},
		"LEASE_NAME=cart --leader-elect-resource-namespace=locks": {mentioned: true, locks: []namedLock{{"locks", "cart", "manager"}}, namespaces: []string{"locks"}},
	} {
		c := corev1.Container{Name: "manager"}
		for word := range strings.FieldsSeq(line) {
			if name, value, _ := strings.Cut(word, "="); name == strings.ToUpper(name) {
				c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
			} else {
				c.Args = append(c.Args, word)
			}
		}
		w := &workload.Workload{Namespace: "shop", Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{c}}}}
		if got := settingsOf(w); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, want %+v", line, got, want)
		}
	}
}
