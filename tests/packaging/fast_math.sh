#!/bin/sh
# fast_math.sh BUILD: an op of the user's own is refused under -ffast-math, and the library's are not.
. "$(dirname "$0")/common.sh"

check() { "${CXX:-c++}" -std=c++23 -fsyntax-only -ffast-math -I"$1/include" "$2" >log 2>&1; }
echo '#include <tapegrad/ops/softplus.hpp>
tapegrad::Var f(tapegrad::Var x) { return softplus(x); }' >built_in.cpp
check "$1" built_in.cpp
if check "$1" consumer/train.cpp; then exit 1; fi
has log 'add -fno-fast-math'
