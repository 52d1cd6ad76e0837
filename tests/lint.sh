#!/bin/bash
# Checks the format and the style of all code. Needs build/, as run.sh makes it.
# `lint.sh quick` leaves out clang-tidy.
set -euo pipefail
cd "$(dirname "$0")/.."
files() { git ls-files --cached --others --exclude-standard -z -- "$@"; }

files '*.c' '*.cc' '*.h' '*.hpp' | xargs -0 clang-format --dry-run --Werror
files '*.sh' '*.bash' '*.sbatch' .ci/run | xargs -0 shellcheck
files '*.py' | xargs -0 /usr/bin/flake8
files '*.py' ':!tests/system' ':!tests/hosts' | xargs -0 /usr/bin/mypy --strict --cache-dir build/mypy
tidy() {
  xargs -0 -n 1 -P "$(nproc)" clang-tidy -p "$1" --quiet --extra-arg=-fno-caret-diagnostics \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument
}
if [[ $* != quick ]]; then
  files '*.c' '*.cc' ':!tests/fuzz' | tidy build
  files 'tests/fuzz/*.cc' | tidy build/address
fi
echo "Format and style are clean."
