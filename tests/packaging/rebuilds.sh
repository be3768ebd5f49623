#!/bin/sh
# The ways to consume tapegrad that compile it afresh: FetchContent, add_subdirectory and the .deb.
# All build the portable library from one path into one path, so ccache compiles it only once.
. "$(dirname "$0")/common.sh"

unset TAPEGRAD_DATA_DIR
export CCACHE_DIR="$scratch/ccache" CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_GENERATOR=Ninja
export CMAKE_BUILD_TYPE=Release CMAKE_EXPORT_COMPILE_COMMANDS=ON
url=file://$scratch/origin
source=$scratch/build/tapegrad-src
binary=$scratch/build/tapegrad-build

git init -q --bare -b main origin
git --git-dir=origin --work-tree="$here/../.." add -A
git --git-dir=origin --work-tree="$here/../.." -c user.name=test -c user.email= commit -qm Snapshot

fresh_checkout() {
  rm -rf build
  git clone -q "$url" "$source"
}

as_subproject() {
  with_cmake -DTAPEGRAD_PORTABLE=ON "$@"
  lacks build/compile_commands.json ' -W|tapegrad-src/(tests|bench|examples)/'
}
as_subproject -DGIT_URL="$url" -DFETCHCONTENT_BASE_DIR="$scratch/build"
fresh_checkout
as_subproject -DCHECKOUT="$source"

# The portable build has the narrowest vectors, so the kernels are tested on it too.
fresh_checkout
mkdir data
seq 12 | awk '{ print $1, $1 % 5, $1 % 3 + 1 }' >data/seeds_dataset.txt
cmake -S "$source" -B "$binary" -DTAPEGRAD_PORTABLE=ON -DTAPEGRAD_BUILD_BENCH=OFF \
  -DTAPEGRAD_DATA_DIR="$scratch/data"
cmake --build "$binary" --target tapegrad_cli ops_tests core_plan_tests
ctest --test-dir "$binary" -R '^(ops|core_plan)_tests$' --output-on-failure --no-tests=error
cpack --config "$binary/CPackConfig.cmake" -B package

cp consumer/parity.cpp consumer/bump.hpp "$source/models"
cmake --build "$binary" --target tapegrad_cli
every_verb "$binary/tapegrad"

rm -rf build data
dpkg -x package/tapegrad_*.deb unpacked
prints 'libfmt-dev' dpkg -f package/tapegrad_*.deb Depends
prints '"rows": ?12' unpacked/usr/bin/tapegrad train seeds --json
objdump -d unpacked/usr/bin/tapegrad >code
lacks code '%[yz]mm'
with_cmake -DCMAKE_PREFIX_PATH="$scratch/unpacked/usr"
with_pkg_config "$scratch/unpacked" -O2 -march=native
with_pkg_config "$scratch/unpacked" -O0 -march=native
