#!/usr/bin/env bash
# Prints the path of helm, prometheus or promtool: the one on PATH, or else one fetched into .cache. Needs no root.
set -euo pipefail
cd "$(dirname "$0")/.."
program=$1

command -v "$program" && exit

# Unpacked and not installed, since the package would start a server.
fetch_prometheus() (
  command -v apt-get >/dev/null || { echo "Put $program on PATH: it comes with Prometheus." && exit 1; }
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial
  apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download prometheus
  dpkg-deb --extract prometheus_*.deb .
  if [[ ! -x usr/bin/promtool ]]; then
    "${apt[@]}" download promtool
    dpkg-deb --extract promtool_*.deb .
  fi
  mkdir -p "$prefix/bin"
  mv usr/bin/{prometheus,promtool} "$prefix/bin"
)

case $program in
helm) exec hack/fetch-helm.sh 4.2.0 ;;
prometheus | promtool) ;;
*) echo "usage: $0 helm|prometheus|promtool" >&2 && exit 2 ;;
esac
prefix=$PWD/.cache/prometheus
mkdir -p .cache
exec 9>"$prefix.lock"
flock 9
if [[ ! -x $prefix/bin/$program ]]; then
  echo "Fetching Prometheus into .cache/prometheus"
  fetch_prometheus
fi >&2
echo "$prefix/bin/$program"
