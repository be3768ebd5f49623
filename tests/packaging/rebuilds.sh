#!/bin/sh
# The ways to consume tapegrad that compile it afresh: FetchContent and add_subdirectory. Both build
# from one path into one path, so ccache compiles the library only once.
. "$(dirname "$0")/common.sh"

export CCACHE_DIR="$scratch/ccache" CXX="ccache ${CXX:-c++}" CMAKE_GENERATOR=Ninja
export CMAKE_BUILD_TYPE=Debug CMAKE_EXPORT_COMPILE_COMMANDS=ON
url=file://$scratch/origin
source=$scratch/build/tapegrad-src

git init -q --bare -b main origin
git --git-dir=origin --work-tree="$here/../.." add -A
git --git-dir=origin --work-tree="$here/../.." -c user.name=test -c user.email= commit -qm Snapshot

as_subproject() {
  with_cmake -DCMAKE_CXX_FLAGS_DEBUG=-O0 "$@"
  lacks build/compile_commands.json ' -W|tapegrad-src/(tests|bench|examples)/'
}
as_subproject -DGIT_URL="$url" -DFETCHCONTENT_BASE_DIR="$scratch/build"
rm -rf build
git clone -q "$url" "$source"
as_subproject -DCHECKOUT="$source"

# A file that is put into models/ becomes part of the command.
cp consumer/parity.cpp consumer/bump.hpp "$source/models"
cmake --build build --target tapegrad_cli
every_verb build/tapegrad-build/tapegrad

# A packager's own -march is kept.
if [ "$(uname -m)" = x86_64 ]; then
  CXXFLAGS=-march=x86-64-v3 cmake -S consumer -B packaged -DCHECKOUT="$source"
  lacks packaged/compile_commands.json 'march=native'
  has packaged/tapegrad-build/include/tapegrad/config.hpp 'least_vector_bytes = 32'
fi
