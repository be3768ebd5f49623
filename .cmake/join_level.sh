#!/bin/sh
# join_level.sh LD NM OBJCOPY LEVEL OUTPUT OBJECT...: makes one object of a CPU level's kernels.
#
# A linker keeps any one copy of an inline function, and one from here would stop an older CPU. So
# all get names of their own, but for those through which the library enters this level.
set -eu
ld=$1 nm=$2 objcopy=$3 level=$4 output=$5
shift 5
"$ld" -r -o "$output" "$@"
"$nm" --defined-only "$output" | awk -v level="$level" '
  $2 ~ /^[Wn]$/ && $3 !~ /^_ZN8tapegrad14prepare_higher/ && !seen[$3]++ { print $3, $3 ".level" level }
' >"$output.names"
"$objcopy" --redefine-syms="$output.names" "$output"
