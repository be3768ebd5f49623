#!/bin/sh
# packages.sh GROUP...: installs what is missing on Debian and Ubuntu, and names it elsewhere.
set -eu

# Each line: a group, a Debian package, a command or a header that shows it is there, and the
# least version, where systems still in use have an older one.
needs='
build g++ c++ 4:16
build cmake cmake 4.4
build ninja-build ninja
build libboost-dev boost/graph/adjacency_list.hpp
build libfmt-dev fmt/format.h
build libhwy-dev hwy/highway.h 1.0.3
build libeigen3-dev eigen3/Eigen/Core 3.4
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

has_header() {
  for prefix in $(echo "$2" | tr : ' '); do
    [ -e "$prefix/include/$1" ] && return
  done
  return 1
}
own_prefixes=${CMAKE_PREFIX_PATH:-}:/usr/local:/opt/homebrew

refuse() {
  echo "$1. Nothing was installed." \
    'docs/installing.md shows how to get newer tools and libraries from conda-forge.' >&2
  exit 1
}

compiler=${CXX:-c++}
if command -v "${compiler%% *}" >/dev/null; then
  printf '#if __clang_major__ < 22 && __GNUC__ < 16\n#error\n#endif\n' |
    $compiler -E -x c++ - >/dev/null 2>&1 || refuse "$compiler is not GCC 16, Clang 22 or later"
fi
if command -v cmake >/dev/null; then
  echo 'cmake_minimum_required(VERSION 4.4)' | cmake -P /dev/stdin 2>/dev/null ||
    refuse 'This CMake is older than 4.4'
fi

missing=$(echo "$needs" | while read -r group package proof _; do
  case " $* " in *" ${group:-none} "*)
    command -v "$proof" >/dev/null || has_header "$proof" "$own_prefixes:/usr" || printf ' %s' "$package" ;;
  esac
done)
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
if ! command -v apt-get >/dev/null || ! command -v "${as_root:-true}" >/dev/null; then
  echo "Please install these (Debian's names), then try again:$missing" >&2
  exit 1
fi
$as_root apt-get update -qq
echo "$needs" | while read -r _ package proof least; do
  if [ -z "$least" ] || command -v "$proof" >/dev/null || has_header "$proof" "$own_prefixes"; then continue; fi
  offered=$(LC_ALL=C apt-cache policy "$package" | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p')
  dpkg --compare-versions "${offered:-0}" ge "$least" ||
    refuse "This system offers $package ${offered:-in no version}, and tapegrad needs ${least#*:}"
done
echo "Installing:$missing"
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  ca-certificates $missing >/dev/null
