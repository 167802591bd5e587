#!/usr/bin/env bash
# A real single-node Kubernetes in private namespaces. Needs root on Linux, and the Kubernetes binaries on PATH.
# usage: native.sh CONTROLLER_MANAGER_FLAG...
#
# Runs in the cluster's state directory. Creates the file "ready" once the API server answers. When its standard
# input closes, as it does however the parent ends, it removes the node and the directory.
set -euo pipefail
shopt -s nullglob
state=$PWD
ip=10.244.0.1

supervise() {
  trap remove_node EXIT
  unshare --net --mount --pid --uts --fork --kill-child --mount-proc bash "$0" "$@" <&0 &
  echo $! >node.pid
  wait $!
}

remove_node() {
  set +e
  jobs -pr | xargs -r kill -KILL
  # Cgroups are the one thing that outlives the namespaces. Other nodes share the parent, so go by container.
  local task cgroup
  for task in tasks/io.containerd.runtime.v2.task/k8s.io/*; do
    for cgroup in /sys/fs/cgroup/{,*/}k8s.io/"${task##*/}"; do
      for _ in {1..50}; do
        if [[ ! -d $cgroup ]] || rmdir "$cgroup"; then break; fi
        sleep 0.1
      done
    done
  done
  rmdir /sys/fs/cgroup/{,*/}k8s.io 2>/dev/null
  rm -rf "$state"
}

isolate() {
  hostname node1
  mount --make-rprivate /
  mount --make-rshared /
  for dir in /run /var/log /var/lib/kubelet /var/lib/cni; do
    mkdir -p $dir
    mount -t tmpfs tmpfs $dir
  done
  # The kubelet insists on three host-wide sysctls; show it private copies and leave the host's alone.
  for dir in /proc/sys/vm /proc/sys/kernel; do mount --bind -o ro $dir $dir; done
  for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1; do
    copy=$(mktemp -p /run)
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
  done
  ip link set lo up
  ip link add cni0 type bridge
  ip addr add $ip/24 dev cni0
  ip link set cni0 up
  # Without a route, the API server's call to a Service fails before kube-proxy can redirect it.
  ip route add 10.96.0.0/24 dev cni0
}

daemon() {
  nice -n "${niceness:-0}" "$@" >>"$1.log" 2>&1 &
  echo $! >"$1.pid"
}

await() {
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < 180)) || { echo "gave up waiting for: $*" && return 1; }
    sleep 0.2
  done
}

start_control_plane() {
  local common=(--cert-dir "$state/pki" --apiserver-advertise-address "$ip" --kubernetes-version "$(kubeadm version -o short)")
  kubeadm init phase certs all "${common[@]}" --service-cidr 10.96.0.0/24 --apiserver-cert-extra-sans 127.0.0.1 >kubeadm.log 2>&1
  kubeadm init phase kubeconfig all "${common[@]}" --kubeconfig-dir "$state" >>kubeadm.log 2>&1
  export KUBECONFIG=$state/super-admin.conf

  # In memory and ahead of other work, so that a busy machine causes no stall that a test did not ask for.
  niceness=-15 daemon etcd --data-dir /run/etcd
  niceness=-15 daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $ip --service-cluster-ip-range 10.96.0.0/24 \
    --authorization-mode Node,RBAC --client-ca-file pki/ca.crt --tls-cert-file pki/apiserver.crt --tls-private-key-file pki/apiserver.key \
    --service-account-key-file pki/sa.pub --service-account-signing-key-file pki/sa.key --service-account-issuer https://kubernetes.default.svc \
    --kubelet-client-certificate pki/apiserver-kubelet-client.crt --kubelet-client-key pki/apiserver-kubelet-client.key \
    --kubelet-preferred-address-types InternalIP --audit-policy-file audit-policy.yaml --audit-log-path /var/log/kubernetes/audit.log
  daemon socat UNIX-LISTEN:api.sock,fork,backlog=128 TCP:127.0.0.1:6443,nodelay
  await kubectl get --raw /readyz

  printf '%s\n' "$@" >controller-manager.flags
  keep_controller_manager_running &
  daemon kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
}

# Ending the process is how a test makes it read its flags again.
keep_controller_manager_running() {
  while mapfile -t flags <controller-manager.flags; do
    daemon kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 \
      --service-account-private-key-file pki/sa.key --root-ca-file pki/ca.crt "${flags[@]}"
    wait $! || sleep 0.2
  done
}

start_node() {
  mkdir cni
  cat >cni/10-node.conflist <<END
{"cniVersion": "1.0.0", "name": "node", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
 "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.244.0.0/24"}]], "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  cat >containerd.toml <<END
version = 2
root = "$state/containerd"
state = "$state/tasks"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE_IMAGE"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$state/cni"}
END
  daemon containerd --config containerd.toml
  await ctr version

  cat >>kubelet.yaml <<END
authentication: {x509: {clientCAFile: $state/pki/ca.crt}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {}
volumePluginDir: /run/volume-plugins
END
  daemon kubelet --config kubelet.yaml --kubeconfig kubelet.conf --node-ip $ip
  daemon kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr 10.244.0.0/24 --oom-score-adj 0 --conntrack-max-per-core 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  await kubectl wait --for condition=Ready node/node1 --timeout 5s
}

boot() {
  trap 'tail -n 5 ./*.log /dev/null; kill 1' EXIT
  isolate
  start_control_plane "$@"
  start_node
  trap - EXIT
  touch ready
}

if (($$ != 1)); then
  supervise "$@"
else
  # When process 1 exits, the kernel ends every other process of the node.
  trap 'exit 1' TERM
  boot "$@" &
  cat <&0 >/dev/null &
  wait $!
fi
