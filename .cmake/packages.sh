#!/bin/sh
# packages.sh GROUP...: installs what is missing on Debian and Ubuntu, and names it elsewhere.
set -eu

# Each line: a group, a Debian package, and a command or a header that shows it is there.
needs='
build g++ c++
build cmake cmake
build ninja-build ninja
build libboost-dev boost/graph/adjacency_list.hpp
build libfmt-dev fmt/format.h
build libhwy-dev hwy/highway.h
build libeigen3-dev eigen3/Eigen/Core
build nlohmann-json3-dev nlohmann/json.hpp
build zlib1g-dev zlib.h
build libutf8proc-dev utf8proc.h
build libcli11-dev CLI/CLI.hpp
test catch2 catch2
test pkg-config pkg-config
test git git
bench libbenchmark-dev benchmark/benchmark.h
bench python3 python3
'

is_present() {
  command -v "$1" >/dev/null && return
  for prefix in $(echo "${CMAKE_PREFIX_PATH:-}" | tr : ' ') /usr /usr/local /opt/homebrew; do
    [ -e "$prefix/include/$1" ] && return
  done
  return 1
}

missing=$(echo "$needs" | while read -r group package proof; do
  case " $* " in *" ${group:-none} "*) is_present "$proof" || printf ' %s' "$package" ;; esac
done)
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
if ! command -v apt-get >/dev/null || ! command -v "${as_root:-true}" >/dev/null; then
  echo "Please install these (Debian's names), then try again:$missing" >&2
  exit 1
fi
echo "Installing:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  ca-certificates $missing >/dev/null
