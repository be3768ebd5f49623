# shellcheck shell=sh
# Sourced by the scripts beside it. Moves to a scratch folder, and traces each command.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -R "$here/consumer" .
unset CMAKE_CXX_COMPILER_LAUNCHER # a shared cache has nothing for a new folder
set -x

# has FILE PATTERN, lacks FILE PATTERN: a failure shows the file.
has() { grep -qE -e "$2" "$1" || { cat "$1"; exit 1; }; }
lacks() { [ -f "$1" ] && ! grep -E -e "$2" "$1" || exit 1; }

# prints PATTERN COMMAND...: it succeeds, and its output matches.
prints() {
  pattern=$1
  shift
  "$@" >out 2>&1 || { cat out; exit 1; }
  has out "$pattern"
}

# every_verb COMMAND: the model in consumer/parity.cpp learns, and has each verb.
every_verb() {
  printf 'x1,x2,x3,x4,odd\n0,1,1,1,1\n0,1,1,0,0\n' >rows.csv
  prints 'parity.*four bits' "$1" list
  prints '"accuracy": ?1' "$1" train parity --out m.safetensors --json
  prints '"folds"' "$1" cv parity --epochs 5 --folds 2 --json
  prints '"trials"' "$1" tune parity --epochs 5 --folds 2 --json
  "$1" predict m.safetensors --data rows.csv >out
  [ "$(cut -d, -f1 out | xargs)" = 'prediction 1 0' ]
  prints '"accuracy": ?1' "$1" eval m.safetensors --data rows.csv --json
  "$1" check parity
  prints bump "$1" explain parity
  prints bump "$1" graph parity
  prints model_predict "$1" export m.safetensors
  "$1" train xor --activation bump --epochs 5
}

# with_cmake ARGUMENT...: builds the consumer in build/, and runs both its programs.
with_cmake() {
  cmake -S consumer -B build "$@"
  cmake --build build --target train my_command
  build/train
  every_verb build/my_command
}

# flags_of PREFIX PACKAGE
flags_of() {
  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name tapegrad.pc)"):${PKG_CONFIG_PATH:-} \
    pkg-config --cflags --libs "$2"
}

# with_pkg_config PREFIX FLAG...
with_pkg_config() {
  flags=$(flags_of "$1" tapegrad)
  shift
  # shellcheck disable=SC2086
  "${CXX:-c++}" "$@" consumer/train.cpp $flags -o train
  ./train
}
