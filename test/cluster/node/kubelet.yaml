apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 2s}
# The node lease is renewed every quarter of this, well within the shortest grace period.
nodeLeaseDurationSeconds: 8
nodeStatusUpdateFrequency: 2s
