#!/usr/bin/env bash
# Prints the path of exactly this version of Helm, fetching it into .cache if need be.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$1
prefix=$PWD/.cache/helm-$version

mkdir -p .cache
exec 9>"$prefix.lock"
flock 9
if [[ -x $prefix/bin/helm ]]; then
  :
elif command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "kubernetes-helm=$version"
else
  GOBIN=$prefix/bin go install "helm.sh/helm/v${version%%.*}/cmd/helm@v$version"
fi >&2
echo "$prefix/bin/helm"
