#!/usr/bin/env bash
# Puts the Linux kube-controller-manager of the given version in .cache and prints its path.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1
prefix=$PWD/.cache/k8s-$version
program=$prefix/bin/kube-controller-manager

mkdir -p .cache
exec 9>"$prefix.lock"
flock 9
if [[ ! -x $program ]]; then
  echo "Fetching kube-controller-manager $version into .cache"
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge --no-deps "kubernetes-server=$version"
  else
    url=https://dl.k8s.io/release/v$version/bin/linux/$(go env GOHOSTARCH)/kube-controller-manager
    curl -fsSL --create-dirs -o "$program" "$url"
    sha256sum --check --quiet <<<"$(curl -fsSL "$url.sha256")  $program"
    chmod +x "$program"
  fi
fi >&2
echo "$program"
