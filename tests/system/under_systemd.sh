#!/bin/bash
# Runs inside with-systemd.sh, for test_systemd.py:  under_systemd.sh system|user PREFIX
set -euxo pipefail
manager=$1 prefix=$2
mkdir -p "$prefix"
cp -r ".$prefix/." "$prefix"
export PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig
read -ra flags < <(pkg-config --cflags --libs lull-mpi)
for name in ready roll_call; do mpicc.openmpi $name.c "${flags[@]}" -o /tmp/$name; done
cd /tmp

control() { systemctl "--$manager" "$@"; }
property() { control show --value --property "$1" lull.service; }
wait_until() { for _ in {1..3000}; do "$@" && return; sleep 0.01; done; false; }
is() { [[ $(property "$1") == "$2" ]]; }
shows() { [[ $(lull status) == *"$1"* ]]; }
logged() { journalctl --identifier lulld | grep -F "$1"; }
as_ordinary_user=()
[[ $manager == user ]] || as_ordinary_user=(setpriv --reuid 65534 --regid 65534 --clear-groups env HOME=/tmp)
job() {
  [[ $("${as_ordinary_user[@]}" mpirun.openmpi --oversubscribe -n 2 ./roll_call) == *"1 x 7 = 7" ]]
}
trap 'journalctl --no-pager' ERR

control daemon-reload
control enable --now lull.socket
is ActiveState inactive

# A job starts the service, and uses it in place of a private broker.
job
is ActiveState active
[[ $(lull status) == *"pid $(property MainPID),"* && -z $(find /tmp -type s -name lull.sock) ]]
wait_until logged "starts with 2 ranks"

# The sandbox lets it be a home and a relay. A rank with another host name counts as another node's.
if [[ $manager == system ]]; then
  ip link add eth0 up type veth
  ip address add 10.9.0.1/24 dev eth0
  [[ $(mpirun.openmpi --allow-run-as-root --oversubscribe -n 1 ./roll_call : \
    -n 1 unshare --uts sh -c 'hostname other && exec ./roll_call') == *"1 x 7 = 7" ]]
fi

# A job that is running carries on through a restart.
mkfifo -m 666 go
"${as_ordinary_user[@]}" mpirun.openmpi --oversubscribe -n 2 ./ready <go >ready.out &
exec 3>go
wait_until shows "waiting for a task from ready"
control restart lull.service
wait_until shows "waiting for a task from ready"
echo 3 >&3
exec 3>&-
wait $!
grep "rank 1 runs at speed 3" ready.out

# It comes back after a crash, and stops cleanly.
control kill --signal KILL lull.service
wait_until is NRestarts 1
job
control stop lull.service
is Result success

# With nobody attached it exits, and the next job brings it back.
job
wait_until is ActiveState inactive
is Result success
job
