#!/bin/sh
# earlier_release.sh BUILD DATA: the examples and model files of 0.1.0, unchanged, on this install.
. "$(dirname "$0")/common.sh"

export TAPEGRAD_DATA_DIR="${TAPEGRAD_DATA_DIR:-$2}"
cmake --install "$1" --prefix "$scratch/prefix" >/dev/null
cp -R "$here/earlier_release" project
tar xzf "$here/../fixtures/release_0.1.0.tar.gz" -C project
# The changelog's step for headers that have moved.
sed -i -E 's#tapegrad/(models/tables/dataset|optim/scaler|core/random).hpp#tapegrad/tapegrad.hpp#' \
  project/examples/tutorial/step2_by_hand.cpp project/examples/tutorial/kernel.hpp
cmake -S project -B build -DCMAKE_PREFIX_PATH="$scratch/prefix" -DFIXTURES="$here/../fixtures"
cmake --build build
ctest --test-dir build --output-on-failure --no-tests=error

for model in xor perceptron; do
  prints '"accuracy": ?1' build/command train "$model" --json
done
prints '"accuracy": ?(1|0.9)' build/command cv mlp --data project/examples/rings.csv --json
build/command check seeds
