#!/bin/bash
# Runs inside with-systemd.sh, for test_packages.py, in a folder that holds the packages.
set -euxo pipefail
trap 'journalctl --no-pager' ERR
rm -f /usr/sbin/policy-rc.d # with which a container keeps packages from starting services
as_user() { setpriv --reuid 65534 --regid 65534 --clear-groups env HOME=/tmp "$@"; }
wait_until() { for _ in {1..3000}; do "$@" && return; sleep 0.01; done; false; }
shows() { [[ $(as_user lull status) == *"$1"* ]]; }
daemon() { systemctl show --value --property MainPID lull.service; }

mkdir /tmp/next
for package in *.deb; do
  dpkg-deb --raw-extract "$package" /tmp/unpacked
  version=$(dpkg-deb --field "$package" Version)
  sed -i "s/$version/$version+1/g" /tmp/unpacked/DEBIAN/control
  dpkg-deb --build -Znone /tmp/unpacked /tmp/next
  rm -r /tmp/unpacked
done

dpkg --install ./*.deb
systemctl is-active lull.socket
systemd-analyze security --offline=true --threshold=20 /lib/systemd/system/lull.service
read -ra flags < <(pkg-config --cflags --libs lull-mpi)
mpicc.openmpi ready.c "${flags[@]}" -o /tmp/ready
cd /tmp

# An MPI job under the drop-in, and a farm from the shell, are both in the middle of their work.
mkfifo -m 666 go
as_user mpirun.openmpi --oversubscribe -n 2 lull exec ./ready <go >ready.out &
mpi_job=$!
exec 3>go
seq 100 | as_user lull submit --job farm
# shellcheck disable=SC2016 # for the task's shell
as_user lull work --job farm --slots 1 -- sh -c \
  'while [ $1 = 50 ] && [ ! -e upgraded ]; do sleep 0.01; done; echo $1 | tee -a ran' sh 3>&- &
farm=$!
wait_until shows "waiting for a task from ready"
wait_until grep -qx 49 ran
before=$(daemon)
shows "pid $before,"

dpkg --install /tmp/next/*.deb 3>&-
touch upgraded
echo 3 >&3
exec 3>&-
wait $mpi_job
wait $farm
grep "rank 1 runs at speed 3" ready.out
[[ $(as_user lull results --job farm) == "$(seq 100)" && $(<ran) == "$(seq 100)" ]]
[[ $(daemon) != "$before" && -z $(find /tmp -type s -name lull.sock) ]]

dpkg --purge lull liblull0 liblull-mpi0 liblull-mpi-mpich0 liblull-wait0 liblull-dev
[[ $(systemctl is-active lull.socket) != active ]]
