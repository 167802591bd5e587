#!/usr/bin/env bash
# Installs the Debian packages that the test cluster's node needs and this machine lacks.
set -euo pipefail

# Probed by program, so that a containerd or runc that came with Docker is left in place.
declare -A package_of=(
  [containerd]=containerd
  [runc]=runc
  [/usr/lib/cni/bridge]=containernetworking-plugins
  [ip]=iproute2
  [iptables]=iptables
  [nft]=nftables
  [pgrep]=procps
  [socat]=socat
  [unshare]=util-linux
)
missing=()
for program in "${!package_of[@]}"; do
  command -v "$program" >/dev/null || missing+=("${package_of[$program]}")
done
((${#missing[@]})) || exit 0

if ! command -v apt-get >/dev/null; then
  echo "There is no apt-get to install these Debian packages: ${missing[*]}" >&2
  echo "Install their equivalents, with the CNI plugins in /usr/lib/cni." >&2
  exit 1
fi
echo "Installing Debian packages: ${missing[*]}" >&2
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-remove "${missing[@]}" >/dev/null
