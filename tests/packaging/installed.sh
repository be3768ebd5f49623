#!/bin/sh
# installed.sh CASE BUILD DATA: installs the build, moves the prefix, and uses it from outside.
. "$(dirname "$0")/common.sh"

cmake --install "$2" --prefix "$scratch/first" >/dev/null

case $1 in
find_package)
  cmake -S consumer -B build -DCMAKE_PREFIX_PATH="$scratch/first"
  has build/CMakeCache.txt "tapegrad_DIR.*$scratch/first"
  mv first moved
  with_cmake -DCMAKE_PREFIX_PATH="$scratch/moved" # no build type, so -O0
  prints '^tapegrad [0-9]' moved/bin/tapegrad --version

  # Linked again as if the configured data folder were gone, the command finds its prefix's.
  [ ! -e "$3/seeds_dataset.txt" ] || cmp "$3/seeds_dataset.txt" moved/share/tapegrad/seeds_dataset.txt
  "$CXX" -std=c++23 -Imoved/include -DTAPEGRAD_DEFAULT_DATA_DIR="\"$scratch/gone\"" \
    -c "$here/../../core/files/data_dir.cpp"
  cmake build -DCMAKE_EXE_LINKER_FLAGS="$scratch/data_dir.o"
  cmake --build build --target my_command
  cp build/my_command moved/bin
  mkdir -p moved/share/tapegrad
  seq 12 | awk '{ print $1, $1 % 5, $1 % 3 + 1 }' >moved/share/tapegrad/seeds_dataset.txt
  prints '"rows": ?12' env -u TAPEGRAD_DATA_DIR moved/bin/my_command train seeds --json
  ;;
pkg_config)
  mv first moved
  with_pkg_config "$scratch/moved" -O2
  with_pkg_config "$scratch/moved" -O0 -march=native
  # shellcheck disable=SC2046
  "$CXX" consumer/parity.cpp $(flags_of "$scratch/moved" tapegrad-command) -o my_command
  every_verb ./my_command
  ;;
*) exit 2 ;;
esac
