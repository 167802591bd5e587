package profile_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/workload"
)

const digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

// run reads like a shell line: NAME=value words, the image, then its arguments.
func run(line string) corev1.Container {
	c := corev1.Container{Name: "manager"}
	for word := range strings.FieldsSeq(line) {
		switch name, value, assigns := strings.Cut(word, "="); {
		case c.Image != "":
			c.Args = append(c.Args, word)
		case !assigns:
			c.Image = word
		case strings.HasPrefix(value, "metadata."):
			c.Env = append(c.Env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: value}}})
		case value == "configMapKey":
			c.Env = append(c.Env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{}}})
		default:
			c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
		}
	}
	return c
}

func named(name string, c corev1.Container) corev1.Container {
	c.Name = name
	return c
}

func deployment(containers ...corev1.Container) *workload.Workload {
	return &workload.Workload{
		Ref: v1alpha1.TargetReference{Kind: v1alpha1.KindDeployment, Name: "controller"}, Namespace: "system", Replicas: 2,
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: containers}},
	}
}

func onlyMatch(t *testing.T, w *workload.Workload) profile.Match {
	t.Helper()
	matches, err := profile.For(w, "")
	NewWithT(t).Expect(matches, err).To(HaveLen(1))
	return matches[0]
}

func locksOf(m profile.Match) string {
	var locks []string
	for _, lock := range m.Locks {
		locks = append(locks, string(lock.Kind)+":"+strings.TrimPrefix(lock.Namespace+"/"+lock.Name, "/"))
	}
	return strings.Join(locks, " ")
}
