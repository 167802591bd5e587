#!/usr/bin/env bash
# Puts the Linux binaries of Kubernetes and etcd in .cache/k8s/bin and prints that directory.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(<test/cluster/kubernetes-version)
etcd_version=3.6.5
prefix=$PWD/.cache/k8s
programs=(kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubeadm kubectl)

installed() {
  for program in etcd "${programs[@]}"; do [[ -x $prefix/bin/$program ]] || return 1; done
  [[ $("$prefix/bin/kubeadm" version -o short) == "v$version" ]]
}

from_conda_forge() {
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    kubernetes-{server,node,client}="$version" etcd
}

from_releases() {
  local arch etcd url
  arch=$(go env GOHOSTARCH)
  etcd=etcd-v$etcd_version-linux-$arch
  mkdir -p "$prefix/bin"
  curl -fsSL "https://github.com/etcd-io/etcd/releases/download/v$etcd_version/$etcd.tar.gz" |
    tar -xz -C "$prefix/bin" --strip-components 1 "$etcd/etcd"
  for program in "${programs[@]}"; do
    url=https://dl.k8s.io/release/v$version/bin/linux/$arch/$program
    curl -fsSL -o "$prefix/bin/$program" "$url"
    sha256sum --check --quiet <<<"$(curl -fsSL "$url.sha256")  $prefix/bin/$program"
    chmod +x "$prefix/bin/$program"
  done
}

mkdir -p .cache
exec 9>.cache/k8s.lock
flock 9
if ! installed; then
  echo "Fetching Kubernetes $version and etcd into .cache/k8s"
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    from_conda_forge
  elif command -v curl >/dev/null; then
    from_releases
  else
    echo "Neither micromamba nor curl is on PATH; install one of them."
    exit 1
  fi
fi >&2
echo "$prefix/bin"
