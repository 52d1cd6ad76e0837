#!/bin/bash
# Builds the Debian packages from this checkout, into FOLDER or else build/packages.
#
#   build.sh [FOLDER]
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
packages=$(realpath -m "${1:-$source/build/packages}")
"$source/deploy/setup.sh" --packages

# dpkg wants debian/ at the top, and writes beside the source.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/lull"
tar -C "$source" -c --exclude './build*' --exclude ./.git . | tar -C "$work/lull" -x
cd "$work/lull"
cp -r deploy/debian debian
{
  printf 'Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/\n\nFiles: *\n'
  sed -n 's/^Copyright (c)/Copyright:/p' LICENSE
  echo 'License: BSD-3-Clause'
  sed '1,4d; s/^$/./; s/^/ /' LICENSE
} >debian/copyright
dpkg-buildpackage --build=binary --no-sign
mkdir -p "$packages"
cp ../*.deb "$packages"
echo "To install:  sudo apt install $packages/*.deb"
