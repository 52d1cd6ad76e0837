#!/bin/bash
# Installs the Debian 12 packages that Lull needs and the machine lacks.
#
#   setup.sh              to build it
#   setup.sh --packages   also to make Debian packages of it
#   setup.sh --tests      also to test, check and benchmark it
set -euo pipefail

packages=(cmake g++ gfortran libabsl-dev libc-ares-dev libcli11-dev libfmt-dev libgrpc++-dev
  libopenmpi-dev libprotobuf-dev libre2-dev libsqlite3-dev libssl-dev libsystemd-dev libxxhash-dev
  make ninja-build openmpi-bin pkg-config protobuf-compiler protobuf-compiler-grpc zlib1g-dev)
for_packages=(build-essential debhelper libmpich-dev)
case ${1-} in
  "") ;;
  --packages) packages+=("${for_packages[@]}") ;;
  --tests)
    packages+=("${for_packages[@]}" beanstalkd clang clang-format clang-tidy cppzmq-dev faketime
      ffindex flake8 git hpcc iproute2 libclang-rt-14-dev libgmock-dev libgtest-dev libhiredis-dev
      libnats-dev librapidcheck-dev lintian man-db mpich mumps-test mypy nats-server openssl parallel
      procps prometheus python3-grpcio python3-mpi4py python3-protobuf python3-pytest redis-server
      scalapack-mpi-test shellcheck systemd tmux)
    ;;
  *) echo "usage: setup.sh [--packages | --tests]" >&2 && exit 2 ;;
esac

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

echo "Installing ${missing[*]}"
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
((EUID == 0)) || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install --no-install-recommends "${missing[@]}"
