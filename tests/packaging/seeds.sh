#!/bin/sh
# seeds.sh BUILD DATA TOUR: fetching the seeds table, from file:// addresses only, and doing without.
. "$(dirname "$0")/common.sh"

script=$1/fetch_seeds.cmake
real=${TAPEGRAD_DATA_DIR:-$2}/seeds_dataset.txt
export TAPEGRAD_DATA_DIR="$scratch/data"
fetch() { TAPEGRAD_SEEDS_URL="file://$1" cmake -P "$script"; }

prints 'Could not fetch' fetch "$scratch/absent"
echo 1 2 3 >other
prints 'its SHA-256 is' fetch "$scratch/other"
[ ! -e data/seeds_dataset.txt ]

prints GENERATED "$3"
has out 'needs the real data'
if "$1/tapegrad" cv seeds 2>out; then exit 1; fi
has out 'seeds_dataset.txt is not in'

if [ ! -e "$real" ]; then
  echo 'SKIPPED: fetching the right file (needs seeds_dataset.txt)'
  exit
fi
prints Fetching fetch "$real"
cmp "$real" data/seeds_dataset.txt
fetch "$scratch/other" 2>out
lacks out Fetching
prints 'wheat seeds data' "$3"
lacks out GENERATED
