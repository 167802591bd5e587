#!/usr/bin/env bash
# The first node of a real Kubernetes, with its control plane, in private namespaces. Needs root on Linux, and the
# Kubernetes binaries on PATH.
# usage: native.sh CONTROLLER_MANAGER_FLAG...
#
# Runs in the cluster's state directory. Creates the file "ready" once the API server answers. When its standard
# input closes, as it does however the parent ends, it removes every node and the directory.
state=$PWD
number=1
source "$state/common.sh"

supervise() {
  trap remove_cluster EXIT
  "${new_namespaces[@]}" bash "$0" "$@" <&0 &
  echo $! >node.pid
  wait $!
}

remove_cluster() {
  set +e
  jobs -pr | xargs -r kill -KILL
  for dir in . workers/*/; do remove_cgroups "$dir"; done
  rmdir /sys/fs/cgroup/{,*/}k8s.io 2>/dev/null
  rm -rf "$state"
}

create_hub() {
  ip link add hub address $hub_mac up type bridge
  ip addr add $hub_ip/24 dev hub
}

start_control_plane() {
  # The further addresses are the workers', which may run API servers too.
  kubeadm_phase certs all --service-cidr 10.96.0.0/24 --apiserver-cert-extra-sans={127.0.0.1,10.244.{1..8}.1}
  kubeadm_phase kubeconfig super-admin --kubeconfig-dir "$state"

  # In memory and ahead of other work, like the API server.
  niceness=-15 daemon etcd --data-dir /run/etcd --listen-client-urls "http://127.0.0.1:2379,http://$hub_ip:2379" \
    --advertise-client-urls "http://$hub_ip:2379"
  start_api_server
  daemon socat UNIX-LISTEN:api.sock,fork,backlog=128 TCP:127.0.0.1:6443,nodelay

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

boot() {
  trap 'tail -n 5 ./*.log /dev/null; kill 1' EXIT
  isolate
  create_hub
  start_control_plane "$@"
  configure_node
  start_containerd
  start_kubelet
  start_kube_proxy
  start_witness_relay
  await kubectl wait --for condition=Ready "node/$name" --timeout 5s
  trap - EXIT
  touch ready
}

if (($$ != 1)); then
  supervise "$@"
else
  # When process 1 exits, the kernel ends every other process of the node, and so every worker.
  trap 'exit 1' TERM
  boot "$@" &
  cat <&0 >/dev/null &
  wait $!
fi
