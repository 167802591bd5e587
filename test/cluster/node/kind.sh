#!/usr/bin/env bash
# A kind cluster named after the state directory, on the same terms as native.sh.
# usage: kind.sh CONTROLLER_MANAGER_FLAG...
set -euo pipefail
state=$PWD
name=$(basename "$state")
trap '"$KIND" delete cluster --name "$name" || true; rm -rf "$state"' EXIT

mkdir patches
cp kubelet.yaml patches/kubeletconfiguration+merge.yaml
# The kubelet would otherwise restart a frozen API server.
echo '[{"op": "remove", "path": "/spec/containers/0/livenessProbe"}]' >patches/kube-apiserver+json.json
cat >patches/kube-apiserver+strategic.yaml <<END
spec:
  containers:
  - name: kube-apiserver
    volumeMounts: [{name: state, mountPath: /state}, {name: audit, mountPath: /var/log/kubernetes}]
  volumes:
  - {name: state, hostPath: {path: /state}}
  - {name: audit, hostPath: {path: /var/log/kubernetes, type: DirectoryOrCreate}}
END

append_flags() {
  for flag in "$@"; do echo "- {op: add, path: /spec/containers/0/command/-, value: '$flag'}"; done
}
append_flags --audit-policy-file=/state/audit-policy.yaml --audit-log-path=/var/log/kubernetes/audit.log \
  >patches/kube-apiserver-audit+json.yaml
append_flags "$@" >patches/kube-controller-manager+json.yaml
append_flags --leader-elect=false >patches/kube-scheduler+json.yaml

cat >kind.yaml <<END
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
- role: control-plane
  extraMounts: [{hostPath: "$state", containerPath: /state, readOnly: true}]
  kubeadmConfigPatches:
  - |
    kind: InitConfiguration
    patches: {directory: /state/patches}
END
"$KIND" create cluster --name "$name" --image "$NODE_IMAGE" --config kind.yaml --wait 3m </dev/null
touch ready
cat >/dev/null
