#!/bin/bash
# Runs the drop-in's tests on every MPI of tests/harness/stacks.py, most of them from conda-forge.
# Needs micromamba, and root for a network namespace. STACKS names fewer.
#
#   stacks.sh [PYTEST OPTIONS]
#   stacks.sh bench              the table of stacks in docs/drop-in.md
set -euo pipefail
cd "$(dirname "$0")/.."
export LULL_BUILD=${LULL_BUILD:-$PWD/build} STACKS=${STACKS:-all}
export CONDA_STACKS=${CONDA_STACKS:-$LULL_BUILD/stacks}
deploy/setup.sh --tests >&2
cmake -S . -B "$LULL_BUILD" -G Ninja --log-level=WARNING >&2
cmake --build "$LULL_BUILD" --target lull_command >&2

install() {
  [[ -d $CONDA_STACKS/$1 ]] || micromamba create --yes --quiet --prefix "$CONDA_STACKS/$1" \
    --override-channels --channel conda-forge "${@:2}" >&2
}
install openmpi5 openmpi=5 mpi4py schwimmbad
install mpich4 mpich=4.3 mpi4py
install mpich5 mpich=5 mpi4py
install intel impi_rt mpi4py
install mvapich mvapich

command=(pytest -q -p no:cacheprovider tests/system/test_drop_in_stacks.py "$@")
[[ $* != bench ]] || command=(bench.stacks)
# These MPIs try every network interface that they find.
PYTHONPATH=$PWD/tests exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
  /usr/bin/python3 -B -m "${command[@]}"
