# What every native node does. The script that sources this sets state (the cluster's directory) and number
# (the node's, from 1), and runs in the node's own directory.
set -euo pipefail
shopt -s nullglob
name=node$number
subnet=10.244.$((number - 1))
ip=$subnet.1
# The first node's end of the network between nodes.
hub_ip=10.240.0.1
hub_mac=02:00:00:00:00:01
new_namespaces=(unshare --net --mount --pid --uts --fork --kill-child --mount-proc)
export KUBECONFIG=$state/super-admin.conf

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

# Cgroups are the one thing that outlives a node's namespaces. Other clusters share the parent, so go by container.
remove_cgroups() {
  local task cgroup
  for task in "$1"/tasks/io.containerd.runtime.v2.task/k8s.io/*; do
    for cgroup in /sys/fs/cgroup/{,*/}k8s.io/"${task##*/}"; do
      for _ in {1..50}; do
        if [[ ! -d $cgroup ]] || rmdir "$cgroup"; then break; fi
        sleep 0.1
      done
    done
  done
}

# Shows this node other contents for a file, and leaves the host's alone.
shadow() {
  local copy
  copy=$(mktemp -p /run)
  echo "$2" >"$copy"
  mount --bind "$copy" "$1"
}

isolate() {
  hostname "$name"
  mount --make-rprivate /
  mount --make-rshared /
  for dir in /run /var/log /var/lib/kubelet /var/lib/cni; do
    mkdir -p $dir
    mount -t tmpfs tmpfs $dir
  done
  # The kubelet insists on three host-wide sysctls.
  for dir in /proc/sys/vm /proc/sys/kernel; do mount --bind -o ro $dir $dir; done
  shadow /proc/sys/kernel/panic 10
  shadow /proc/sys/kernel/panic_on_oops 1
  shadow /proc/sys/vm/overcommit_memory 1

  [[ -e machine-id ]] || tr -d - </proc/sys/kernel/random/uuid >machine-id
  cat /proc/sys/kernel/random/uuid >boot-id
  [[ -e /etc/machine-id ]] || touch /etc/machine-id
  shadow /etc/machine-id "$(<machine-id)"
  shadow /proc/sys/kernel/random/boot_id "$(<boot-id)"

  ip link set lo up
  ip link add cni0 up type bridge
  ip addr add "$ip/24" dev cni0
  # Without a route, the API server's call to a Service fails before kube-proxy can redirect it.
  ip route add 10.96.0.0/24 dev cni0
  sysctl -qw net.ipv4.ip_forward=1
}

kubeadm_phase() {
  kubeadm init phase "$@" --cert-dir "$state/pki" --apiserver-advertise-address 10.244.0.1 \
    --kubernetes-version "$(kubeadm version -o short)" >>kubeadm.log 2>&1
}

# Ahead of other work, so that a busy machine causes no stall that a test did not ask for.
start_api_server() {
  local pki=$state/pki
  niceness=-15 daemon kube-apiserver --etcd-servers "http://$hub_ip:2379" --advertise-address "$ip" --service-cluster-ip-range 10.96.0.0/24 \
    --authorization-mode Node,RBAC --client-ca-file "$pki/ca.crt" --tls-cert-file "$pki/apiserver.crt" --tls-private-key-file "$pki/apiserver.key" \
    --service-account-key-file "$pki/sa.pub" --service-account-signing-key-file "$pki/sa.key" --service-account-issuer https://kubernetes.default.svc \
    --kubelet-client-certificate "$pki/apiserver-kubelet-client.crt" --kubelet-client-key "$pki/apiserver-kubelet-client.key" \
    --kubelet-preferred-address-types InternalIP --audit-policy-file "$state/audit-policy.yaml" --audit-log-path /var/log/kubernetes/audit.log
  await kubectl --server "https://$ip:6443" --tls-server-name kubernetes get --raw /readyz
}

configure_node() {
  kubeadm_phase kubeconfig kubelet --node-name "$name" --kubeconfig-dir "$PWD"
  mkdir cni
  cat >cni/10-node.conflist <<END
{"cniVersion": "1.0.0", "name": "node", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
 "ipam": {"type": "host-local", "ranges": [[{"subnet": "$subnet.0/24"}]], "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  cat >containerd.toml <<END
version = 2
root = "$PWD/containerd"
state = "$PWD/tasks"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE_IMAGE"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni"}
END
  cat "$state/kubelet.yaml" - >kubelet-config.yaml <<END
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
}

start_containerd() {
  daemon containerd --config containerd.toml
  await ctr version
}

# Ahead of other work, so that a busy machine does not make the node NotReady.
start_kubelet() {
  niceness=-10 daemon kubelet --config kubelet-config.yaml --kubeconfig kubelet.conf --node-ip "$ip"
}

start_kube_proxy() {
  daemon kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr 10.244.0.0/16 --oom-score-adj 0 --conntrack-max-per-core 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
}

# Lets this node's pods reach package witness, also while the node is cut off.
start_witness_relay() {
  socat TCP-LISTEN:7070,fork,reuseaddr,backlog=128 "UNIX-CONNECT:$state/witness.sock" &>>witness-relay.log &
}
