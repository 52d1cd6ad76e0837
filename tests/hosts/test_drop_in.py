"""Unchanged programs on hosts that run a daemon."""

import contextlib
import re
import subprocess

import pytest
from harness.broker import Member
from harness.processes import BUILD, PATIENCE, costs, mpirun, overslept_ms, run, started, wait_until

LULL = BUILD / "bin/lull"
PROGRAMS = BUILD / "tests/programs"


@contextlib.contextmanager
def far_waits(mpi="openmpi"):
    """Fails if a long nap had to run out, because no ring came."""
    program = PROGRAMS / ("far_waits" + "_mpich" * (mpi == "mpich"))
    with started(*mpirun(3, mpi=mpi), LULL, "exec", "--report", program, stderr=subprocess.PIPE) as job:
        yield Member(job)
        assert overslept_ms(job.communicate(timeout=PATIENCE)[1]) < 100


def wakeups(host):
    """How often its rank's main thread wakes in half a second."""
    pids = wait_until(lambda: host.pids("far_waits") + host.pids("far_waits_mpich"))
    return costs(pids, 0.5)[0].wakeups_per_second / 2


def test_status_on_any_node_explains_each_wait(served):
    with far_waits() as job:
        job.tell("recv")
        for host in served:
            wait_until(lambda: re.search(
                r"Program far_waits of root.*\n +rank 0: not waiting in MPI +\(host1, pid \d+\)\n"
                r" +rank 1: MPI_Bcast, for [\d.]+ s +\(host2.*\n +rank 2: MPI_Recv from 0, tag 7, for",
                host.run(LULL, "status").stdout))
        job.tell("go")
    wait_until(lambda: not [host for host in served if host.status()["jobs"] or host.ports()])


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_a_deep_sleep_is_ended_by_a_ring(served, mpi):
    with far_waits(mpi=mpi) as job:
        for way in ("recv", "ssend", "isend", "barrier"):
            job.tell(way)
            wait_until(lambda: wakeups(served[2]) <= 2)
            assert job("go") == "met"


@pytest.mark.parametrize("victim", [0, 1, 2])
def test_rings_stop_and_start_with_any_daemon(served, victim):
    with far_waits() as job:
        job.tell("recv")
        wait_until(lambda: wakeups(served[2]) <= 2)
        served[victim].end("lulld")
        wait_until(lambda: wakeups(served[2]) > 30)
        served[victim].start_daemon()
        assert job("go") == "met"
        job.tell("recv")
        wait_until(lambda: wakeups(served[2]) <= 2)
        assert job("go") == "met"


@pytest.mark.parametrize("daemons", [0, 2, 3])
def test_random_patterns_give_the_same_bits(hosts, daemons):
    for host in hosts[:daemons]:
        host.start_daemon()
    command = [PROGRAMS / "patterns", 1, 100, 1]
    asleep = run(*mpirun(4), LULL, "exec", "--report", *command)
    assert sorted(asleep.stdout.split()) == sorted(run(*mpirun(4), *command).stdout.split())
    assert overslept_ms(asleep.stderr) <= (10 if daemons < 3 else 250)
    assert not hosts[2].pids("lulld") or daemons == 3
