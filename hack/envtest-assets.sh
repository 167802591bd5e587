#!/usr/bin/env bash
# Prints a directory with kube-apiserver, etcd and kubectl for envtest, fetching them if need be.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
  echo "$KUBEBUILDER_ASSETS"
elif [[ $(uname) == Linux ]] && command -v micromamba >/dev/null; then
  hack/fetch-kubernetes.sh
else
  # envtest does not publish every patch release.
  minor=$(cut -d. -f1,2 test/cluster/kubernetes-version)
  go tool -modfile=tools/go.mod setup-envtest use "$minor.x" --bin-dir "$PWD/.cache/envtest" --print path
fi
