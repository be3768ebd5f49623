#!/bin/sh
# debian.sh BUILD: the .deb of a portable x86-64 build, used from outside and on older processors.
build=$(cd "$1" && pwd)
. "$(dirname "$0")/common.sh"

cpack --config "$build/CPackConfig.cmake" -B package
dpkg -x package/tapegrad_*.deb unpacked
prints 'libfmt-dev' dpkg -f package/tapegrad_*.deb Depends
with_pkg_config "$scratch/unpacked" -O2 -march=native

command=unpacked/usr/bin/tapegrad
for processor in Nehalem Haswell; do
  prints '"accuracy": ?1' qemu-x86_64 -cpu $processor $command train xor --json
  qemu-x86_64 -cpu $processor $command cv mlp --data "$here/../../examples/rings.csv" --epochs 2 --folds 2
done
if qemu-x86_64 -cpu core2duo $command list 2>out; then exit 1; fi
has out 'processor with sse4.2, which this one lacks'
if TAPEGRAD_CPU_LEVEL=avx3 $command list 2>out; then exit 1; fi
has out 'not sse4, avx2 or avx512'
