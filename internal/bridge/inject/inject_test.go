package inject

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/bridge/bridgeconfig"
	"leaseguard.io/leaseguard/internal/bridge/certificate"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

var config = Config{Image: "leaseguard:test", Containers: []string{"manager"}, Leases: []string{"ns/b", "ns/a"}, Duration: 137 * time.Second}

func fromConfigMap(name string, files ...string) corev1.VolumeProjection {
	source := &corev1.ConfigMapProjection{Name: name}
	for _, file := range files {
		source.Items = append(source.Items, corev1.KeyToPath{Key: file, Path: file})
	}
	return corev1.VolumeProjection{ConfigMap: source}
}

// admitted is a pod as OpenShift's ServiceAccount admission leaves it, beside a mesh's sidecars.
func admitted(tokenVolume string) *corev1.Pod {
	container := func(name string) corev1.Container {
		return corev1.Container{Name: name, VolumeMounts: []corev1.VolumeMount{{Name: tokenVolume, MountPath: bridgeconfig.AccountDirectory, ReadOnly: true}}}
	}
	return &corev1.Pod{Spec: corev1.PodSpec{
		InitContainers: []corev1.Container{container("mesh")},
		Containers:     []corev1.Container{container("manager"), container("metrics")},
		Volumes: []corev1.Volume{{Name: tokenVolume, Projected: &corev1.ProjectedVolumeSource{
			Sources: []corev1.VolumeProjection{
				{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}},
				fromConfigMap("kube-root-ca.crt", "ca.crt", "extra/a", "extra/b"),
				{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{Path: "namespace"}}}},
				fromConfigMap("openshift-service-ca.crt", "service-ca.crt"),
			},
		}}},
	}}
}

func TestIntoPointsOnlyTheElectingContainerAtASidecarWithoutCredentials(t *testing.T) {
	g := NewWithT(t)
	pod, before := admitted("token"), admitted("token")
	g.Expect(Into(pod, config)).To(Succeed())

	g.Expect(lock.Bridged(pod)).To(BeTrue())
	g.Expect(pod.Spec.InitContainers[0]).To(Equal(before.Spec.InitContainers[0]))
	g.Expect(pod.Spec.Containers[1]).To(Equal(before.Spec.Containers[1]))
	g.Expect(pod.Spec.Volumes[0]).To(Equal(before.Spec.Volumes[0]))
	g.Expect(pod.Spec.Containers[0].Env).To(ConsistOf(corev1.EnvVar{Name: hostVariable, Value: "127.0.0.1"}, corev1.EnvVar{Name: portVariable, Value: "19743"}))
	g.Expect(pod.Spec.Containers[0].VolumeMounts).To(ConsistOf(
		corev1.VolumeMount{Name: accountVolume, MountPath: bridgeconfig.AccountDirectory, ReadOnly: true}))

	original := before.Spec.Volumes[0].Projected.Sources
	g.Expect(pod.Spec.Volumes).To(HaveEach(HaveField("EmptyDir", BeNil())), "kubectl drain refuses a pod with one")
	g.Expect(pod.Spec.Volumes[2].Projected.Sources).To(ConsistOf(original[0], fromConfigMap("kube-root-ca.crt", "extra/a", "extra/b"), original[2], original[3],
		HaveField("DownwardAPI", HaveValue(HaveField("Items", ConsistOf(HaveField("Path", "ca.crt")))))))
	g.Expect(pod.Spec.InitContainers[1].VolumeMounts).To(ConsistOf(HaveField("Name", clusterCAVolume)))
	g.Expect(pod.Spec.Volumes[1].Projected.Sources).To(ConsistOf(fromConfigMap("kube-root-ca.crt", "ca.crt")))
}

func TestIntoIsIdempotentAfterOtherInjectors(t *testing.T) {
	g := NewWithT(t)
	pod := admitted("token")
	g.Expect(Into(pod, config)).To(Succeed())
	pod.Spec.InitContainers = append(pod.Spec.InitContainers, corev1.Container{Name: "vault"})
	once := pod.DeepCopy()
	g.Expect(Into(pod, config)).To(Succeed())
	g.Expect(pod).To(Equal(once))

	other := config
	other.Duration = time.Minute
	g.Expect(Into(pod, other)).To(MatchError(ContainSubstring("other settings")))
	pod.Spec.Containers[0].Env[0].Value = "elsewhere"
	g.Expect(Into(pod, config)).To(MatchError(ContainSubstring("does not use it")))
}

func TestMountThatAMeshCopiesFromTheControllerStillGivesATokenAndTheClustersCA(t *testing.T) {
	g := NewWithT(t)
	pod := admitted("token")
	g.Expect(Into(pod, config)).To(Succeed())
	g.Expect(Certify(pod, []byte("cluster CA"), certificate.Issue)).To(Succeed())

	// Linkerd's injector gives its containers these three fields of the first container's mount, and no subPath.
	own := pod.Spec.Containers[0].VolumeMounts[0]
	copied := corev1.VolumeMount{Name: own.Name, MountPath: own.MountPath, ReadOnly: own.ReadOnly}
	g.Expect(copied).To(Equal(own))
	g.Expect(pod.Spec.Volumes).To(ContainElement(And(HaveField("Name", copied.Name), HaveField("Projected.Sources", ContainElement(HaveField("ServiceAccountToken", Not(BeNil())))))))
	g.Expect(pod.Annotations[TrustAnnotation]).To(HaveSuffix("cluster CA"))

	pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, corev1.Container{Name: "linkerd-proxy", VolumeMounts: []corev1.VolumeMount{copied}})
	meshed := pod.DeepCopy()
	g.Expect(Into(pod, config)).To(Succeed())
	g.Expect(pod).To(Equal(meshed))
}

func TestInjectedComparesDurationAndLeasesOnATrimmedPod(t *testing.T) {
	g := NewWithT(t)
	pod := admitted("token")
	g.Expect(Injected(pod, config)).To(BeFalse())
	g.Expect(Into(pod, config)).To(Succeed())
	workload.TrimPod(pod)
	g.Expect(Injected(pod, Config{Leases: []string{"ns/a", "ns/b"}, Duration: config.Duration})).To(BeTrue())
	g.Expect(Injected(pod, Config{Leases: []string{"ns/a"}, Duration: config.Duration})).To(BeFalse())
	g.Expect(Injected(pod, Config{Leases: config.Leases, Duration: time.Minute})).To(BeFalse())
	pod.Spec.InitContainers[1].RestartPolicy = nil
	g.Expect(Injected(pod, config)).To(BeFalse())
}

func TestPodsOnTheHostsNetworkGetDifferentLoopbackAddresses(t *testing.T) {
	g := NewWithT(t)
	addresses := map[string]bool{}
	for _, volume := range []string{"kube-api-access-aaaaa", "kube-api-access-bbbbb"} {
		pod := admitted(volume)
		pod.Spec.HostNetwork = true
		g.Expect(Into(pod, config)).To(Succeed())
		addresses[pod.Spec.Containers[0].Env[0].Value] = true
	}
	g.Expect(addresses).To(And(HaveLen(2), HaveKey(HavePrefix("127."))))
}

func TestSidecarNeverRunsAsRoot(t *testing.T) {
	g := NewWithT(t)
	for _, c := range []struct{ pod, container, want *int64 }{
		{},
		{pod: new(int64(1000))},
		{pod: new(int64(0)), want: new(int64(imageUser))},
		{container: new(int64(0))},
		{pod: new(int64(0)), container: new(int64(1000650000)), want: new(int64(1000650000))},
	} {
		pod := admitted("token")
		pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: c.pod}
		pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{RunAsUser: c.container}
		g.Expect(Into(pod, config)).To(Succeed())
		g.Expect(pod.Spec.InitContainers[1].SecurityContext.RunAsUser).To(Equal(c.want))
	}
}

func TestPodThatCannotBeServedGetsAReasonAndIsLeftAlone(t *testing.T) {
	type spec = corev1.PodSpec
	for reason, spoil := range map[string]func(*spec){
		"sets --kubeconfig": func(s *spec) { s.Containers[0].Args = []string{"-kubeconfig", "/etc/config"} },
		"sets KUBECONFIG": func(s *spec) {
			s.Containers[0].Env = []corev1.EnvVar{{Name: "KUBECONFIG", ValueFrom: &corev1.EnvVarSource{}}}
		},
		"sets KUBERNETES_SERVICE_HOST": func(s *spec) { s.Containers[0].Env = []corev1.EnvVar{{Name: hostVariable, Value: "api"}} },
		"no service account token":     func(s *spec) { s.AutomountServiceAccountToken, s.Containers[0].VolumeMounts = new(false), nil },
		"uses port":                    func(s *spec) { s.Containers[1].Ports = []corev1.ContainerPort{{ContainerPort: Port}} },
		"Windows":                      func(s *spec) { s.OS = &corev1.PodOS{Name: corev1.Windows} },
		"process namespace":            func(s *spec) { s.ShareProcessNamespace = new(true) },
		"no container manager":         func(s *spec) { s.Containers[0].Name = "other" },
		"is not the bridge":            func(s *spec) { s.Containers[1].Name = sidecarName },
		"already has a volume":         func(s *spec) { s.Volumes = append(s.Volumes, corev1.Volume{Name: accountVolume}) },
		"not a projected volume":       func(s *spec) { s.Volumes[0].Projected = nil },
		"does not take ca.crt":         func(s *spec) { s.Volumes[0].Projected.Sources[1].ConfigMap.Name = "own-ca" },
		"lacks a token":                func(s *spec) { s.Volumes[0].Projected.Sources[0].ServiceAccountToken.Path = "other" },
		"replaces part":                func(s *spec) { s.Containers[0].VolumeMounts[0].MountPath += "/token" },
	} {
		t.Run(reason, func(t *testing.T) {
			g := NewWithT(t)
			pod := admitted("token")
			spoil(&pod.Spec)
			before := pod.DeepCopy()
			g.Expect(Check(&pod.Spec, config.Containers)).To(MatchError(ContainSubstring(reason)))
			g.Expect(Into(pod, config)).To(MatchError(ContainSubstring(reason)))
			g.Expect(pod).To(Equal(before))
		})
	}
}

func TestTemplateNeedsNoTokenYetButAPodDoes(t *testing.T) {
	g := NewWithT(t)
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "manager", Args: []string{"--kubeconfig="}}}}}
	g.Expect(Check(&pod.Spec, config.Containers)).To(Succeed())
	g.Expect(Into(pod, config)).To(MatchError(errNoToken))
}
