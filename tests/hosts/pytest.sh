#!/bin/bash
# Runs pytest on the head of three hosts:  pytest.sh PYTHON ARGUMENTS...
((EUID == 0)) || { echo "needs root" && exit 77; }
tests=$(dirname "$0")/..
exec "$tests/rigs/with-hosts.sh" -d "$tests/.." -d "${LULL_BUILD:-$tests/../build}" 3 "$1" -B -m pytest "${@:2}"
