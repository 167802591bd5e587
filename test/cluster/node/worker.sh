#!/usr/bin/env bash
# A further node for the cluster that native.sh runs.
# usage: worker.sh DIRECTORY FUNCTION [ARGUMENT...]
#
# DIRECTORY is workers/nodeN in the cluster's state directory, and is the node's disk. The node's PID namespace
# lies within the first node's, so the kernel ends it with the cluster.
cd "$1" || exit
state=${PWD%/workers/*}
number=${PWD##*/node}
source "$state/common.sh"
self=(bash "$state/worker.sh" "$PWD")

on_hub() { nsenter --target "$(<"$state/node.pid")" --net -- "$@"; }

# Calls a function of this script in the node's namespaces.
inside() {
  local pid
  pid=$(<node.pid)
  nsenter --target "$pid" --mount --net --uts --pid="/proc/$pid/ns/pid_for_children" -- "${self[@]}" "$@"
}

# Boots as far as containerd, so that images can be loaded before the kubelet starts.
power_on() {
  if [[ ! -e kubelet.conf ]]; then
    mkdir log kubelet
    configure_node
    # An eviction for a full volume waits for this.
    echo 'volumeStatsAggPeriod: 3s' >>kubelet-config.yaml
  fi
  rm -f isolated
  nsenter --pid="/proc/$(<"$state/node.pid")/ns/pid_for_children" -- setsid --fork "${self[@]}" create_namespaces &>>init.log
  await test -e isolated
  plug_in
  inside start_containerd
  inside start_kube_proxy
  inside start_witness_relay
}

create_namespaces() {
  # /proc is still the host's, so this is the ID by which the host knows this process.
  local pid
  read -r pid _ </proc/self/stat
  echo "$pid" >node.pid
  exec "${new_namespaces[@]}" "${self[@]}" init
}

init() {
  isolate
  mount --bind log /var/log
  mount --bind kubelet /var/lib/kubelet
  touch isolated
  # While it waits, bash reaps the node's orphans.
  sleep infinity &
  wait
}

# Fixed neighbours make a cut silent: packets vanish, and nobody is told "no route to host".
plug_in() {
  local address=10.240.0.$number mac
  printf -v mac 02:00:00:00:00:%02x "$number"
  on_hub ip link delete "$name" 2>/dev/null || true # The last boot's may linger.
  on_hub ip -batch - <<END
link add $name up master hub type veth peer eth0 address $mac netns $(<node.pid)
neigh replace $address lladdr $mac dev hub
route replace $subnet.0/24 via $address
END
  inside ip -batch - <<END
addr add $address peer $hub_ip dev eth0
link set eth0 up
neigh replace $hub_ip lladdr $hub_mac dev eth0
route add default via $hub_ip
END
}

cut_off() { on_hub ip link set "$name" nomaster; }

heal() { on_hub ip link set "$name" master hub; }

power_off() {
  local pid
  pid=$(<node.pid)
  # First, so that no peer sees a socket close.
  cut_off
  kill -KILL "$(pgrep --parent "$pid")"
  await test ! -e "/proc/$pid/ns/net"
  remove_cgroups .
  rm -rf ./*.pid tasks
}

# Ends a daemon, if it runs.
stop() {
  [[ -e $1.pid ]] || return 0
  local pid
  pid=$(<"$1.pid")
  kill -KILL "$pid" || true # It may have exited by itself.
  await test ! -e "/proc/$pid"
  rm "$1.pid"
}

"${@:2}"
