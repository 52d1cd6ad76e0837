#!/bin/bash
# Builds and runs the benchmarks, or the named sections. ROUNDS sets the number of repeats.
set -euo pipefail
cd "$(dirname "$0")/../.."
deploy/setup.sh --tests >&2
cmake -S . -B build -G Ninja --log-level=WARNING -DLULL_TESTS=ON >&2
cmake --build build >&2
PYTHONPATH=tests exec /usr/bin/python3 -B -m bench "$@"
