#!/bin/sh
# packages.sh on made-up systems, whose package tools only write down what they are asked.
. "$(dirname "$0")/common.sh"

mkdir tools
printf '#!/bin/sh\necho "$*" >>"%s/asked"\n' "$scratch" >tools/apt-get
printf '#!/bin/sh\nexec "$@"\n' >tools/sudo
printf '#!/bin/sh\n[ "$2" = "$OLD" ] && echo "Candidate: 0.11.1-2" || echo "Candidate: 4:99"\n' >tools/apt-cache
printf '#!/bin/sh\nexit 1\n' >tools/old_compiler
chmod +x tools/*
sed 's|zlib.h|absent.h|' "$here/../../.cmake/packages.sh" >packages.sh
on() { env -u CMAKE_PREFIX_PATH PATH="$scratch/tools:$PATH" "$@" sh packages.sh build >out 2>&1; }

if on OLD=libhwy-dev; then exit 1; fi
has out 'libhwy-dev 0.11.1-2.*needs 1.0.3'
has out 'docs/installing.md'
if on CXX=old_compiler; then exit 1; fi
has out 'old_compiler is not GCC'
cp tools/old_compiler tools/cmake
if on; then exit 1; fi
has out 'CMake is older than 4.4'
rm tools/cmake
lacks asked install

on OLD=none
has asked 'install.*zlib1g-dev'
