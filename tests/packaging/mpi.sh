#!/bin/sh
# mpi.sh MPIRUN COMMAND: 1, 2 and 3 ranks of Open MPI on this machine, against one plain process.
. "$(dirname "$0")/common.sh"

launcher=$1
tapegrad=$2
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_plm_rsh_agent=false
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
launch() { timeout 60 "$launcher" --oversubscribe "$@" </dev/null; }

table() { seq "$1" | awk '{ print sin($1) "," cos(3 * $1) "," sin($1) * cos(3 * $1) }'; }
table 60 >table.csv

# same ARGUMENT...: output, notices and saved model do not depend on the ranks. Times may.
same() {
  for ranks in plain 1 2 3; do
    mkdir "$ranks"
    start="launch -n $ranks"
    [ "$ranks" != plain ] || start=
    (cd "$ranks" && set +x && $start "$tapegrad" "$@" --data ../table.csv --epochs 20 --json >out 2>err)
    sed -i -E 's/("[a-z_]*seconds": ?)[0-9.e+-]+/\1/g' "$ranks/out"
    has "$ranks/out" '"rmse"'
    [ "$(ls plain)" = "$(ls "$ranks")" ]
    diff -r -x '*.html' plain "$ranks"
  done
  rm -r plain 1 2 3
}
same cv mlp --repeats 2 --report report.html
same cv mlp --folds 2 # fewer jobs than ranks
same tune mlp --out best.safetensors

# Other verbs leave MPI alone, so a script may call them on any of its ranks, and more than once.
launch -n 2 sh -c '
  set -e
  "$0" train xor --epochs 5 --out "model$OMPI_COMM_WORLD_RANK"
  [ "$OMPI_COMM_WORLD_RANK" = 0 ] || "$0" list
  "$0" cv mlp --data table.csv --epochs 2
  "$0" export "model$OMPI_COMM_WORLD_RANK"' "$tapegrad" >out
[ "$(grep -c '^perceptron ' out) $(grep -c '^On held-out' out) $(grep -c 'int model_predict' out)" = "1 1 2" ]
launch -n 1 sh -c 'for i in 1 2; do "$0" cv mlp --data table.csv --epochs 1 || exit; done' "$tapegrad"

# fails STATUS PATTERN MPIRUN-ARGUMENT...: the job ends with that status, and says why once.
fails() {
  expected=$1 pattern=$2 status=0
  shift 2
  launch "$@" >out 2>err || status=$?
  has err "^tapegrad: $pattern"
  [ "$status" = "$expected" ]
  [ "$(grep -c '^tapegrad: ' err)" = 1 ]
  [ ! -s out ]
}
fails 2 '.*--bogus' -n 3 "$tapegrad" cv mlp --bogus
fails 1 '.*diverged' -n 3 "$tapegrad" cv mlp --data table.csv --optimizer sgd --lr 1e9
fails 2 '.*different arguments' -n 1 "$tapegrad" cv xor : -n 1 "$tapegrad" cv xor --seed 2

# Each rank reads the table.csv of its own folder.
mkdir empty other stuck
table 61 >other/table.csv
mkfifo stuck/table.csv
fails_in() {
  fails 2 "$1" -n 1 -wdir "$scratch/$2" "$tapegrad" cv mlp --data table.csv : \
    -n 1 -wdir "$scratch/$3" "$tapegrad" cv mlp --data table.csv
}
fails_in '.*different data' . other
fails_in 'rank 1: .*table.csv' . empty
fails_in 'rank 1: .*table.csv' stuck empty # rank 0 never comes back
