#!/bin/bash
# Builds and tests Lull against conda-forge's current compilers, gRPC and Open MPI, as a cluster with
# a stack of its own would. Needs micromamba, and what `deploy/setup.sh --tests` installs.
#
#   conda.sh [FOLDER]   for the environment and the build; build/conda by default
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$(realpath -m "${1:-build/conda}")
[[ -d $folder/env ]] || micromamba create --yes --quiet --prefix "$folder/env" \
  --override-channels --channel conda-forge c-compiler cxx-compiler fortran-compiler cmake ninja \
  pkg-config cli11 fmt libgrpc libsqlite 'openmpi>=5' openssl xxhash zlib gmock gtest rapidcheck

# The tests call Open MPI's programs by their Debian names.
for name in mpicc mpifort mpirun; do
  printf '#!/bin/sh\nexec %q "$@"\n' "$folder/env/bin/$name" >"$folder/env/bin/$name.openmpi"
  chmod +x "$folder/env/bin/$name.openmpi"
done

inside() { micromamba run --prefix "$folder/env" "$@"; }
inside cmake -S . -B "$folder/build" -G Ninja -DCMAKE_PREFIX_PATH="$folder/env" -DLULL_TESTS=ON \
  -DLULL_BENCHMARKS=OFF -DLULL_SYSTEMD=OFF -DLULL_MPICH=OFF
inside cmake --build "$folder/build"
# Open MPI 5 complains on a machine with no network, unless it may use the loopback interface.
export OMPI_MCA_btl_tcp_if_include=lo
# What is left out needs Debian's own MPICH, MPI programs or packaging, or hides the checkout, in
# which the environment lies.
export PYTEST_ADDOPTS="-k 'not mpich and not mpi4py and not cannot_serve and not by_itself and not as_many_arguments and not privately and not all_or_none and not no_checkout'"
inside ctest --test-dir "$folder/build" --output-on-failure --timeout 300 --parallel 2 \
  --exclude-regex 'real_programs|systemd|packages'
