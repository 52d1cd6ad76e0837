#!/bin/bash
# Installs what is missing, then builds, checks and tests everything. Tests that need root, for
# systemd or for other users, are skipped without it.
#
#   run.sh         all of it
#   run.sh quick   for before each commit: no sanitizers, clang-tidy, other hosts or slow tests
set -euo pipefail
cd "$(dirname "$0")/.."
[[ $* =~ ^(quick)?$ ]] || { echo "usage: run.sh [quick]" >&2 && exit 2; }
deploy/setup.sh --tests

# Builds the targets in folder $1 with the remaining options, and runs its tests.
build_and_test() {
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DLULL_TESTS=ON \
    -DCMAKE_COMPILE_WARNING_AS_ERROR=ON "${@:2}"
  cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]}"
  ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel 2 "${chosen[@]}"
}

targets=(all)
chosen=()
[[ $* != quick ]] || chosen=(--label-exclude slow)
build_and_test build
[[ $* != quick ]] || exec tests/lint.sh quick

sanitized=(-DLULL_MPI=OFF -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug
  -DCMAKE_CXX_FLAGS_DEBUG=-g1)
targets=(core_test journal_test client_test scenario_test simulate request_fuzzer lane_fuzzer)
build_and_test build/address "${sanitized[@]}" -DLULL_SANITIZE=address,undefined,fuzzer-no-link
# What the daemon does for other nodes, the drop-in and the commands needs the first build's programs.
LULLD=$PWD/build/address/bin/lulld ctest --test-dir build --output-on-failure --parallel 2 \
  --tests-regex 'hosts.(drop_in|jobs|network)|(damage|shell_farm|watching).lane'
targets=(client_test)
chosen=(--tests-regex client) # the others have one thread
build_and_test build/thread "${sanitized[@]}" -DLULL_SANITIZE=thread
tests/lint.sh
