#!/bin/bash
# Installs what is missing, builds Lull, and runs one job twice: with a spinning master, and on Lull.
set -euo pipefail
cd "$(dirname "$0")/.."
deploy/setup.sh
cmake -S . -B build -G Ninja --log-level=WARNING
cmake --build build --target farm farm_classic lull_command

ranks=$(($(nproc) < 2 ? 2 : $(nproc) > 4 ? 4 : $(nproc)))
run() { mpirun --allow-run-as-root --oversubscribe -n "$ranks" "build/examples/$1"; }
echo
echo "The area of the Mandelbrot set, on $ranks ranks:"
classic=$(run farm_classic)
echo "  spinning master: $classic"
lull=$(run farm)
echo "  Lull:            $lull"
echo "  its broker:      $(build/bin/lull status | sed -n 1p)"
[[ ${classic%% in *} == "${lull%% in *}" ]] || { echo "The answers differ." >&2; exit 1; }
echo "The answers agree."
