"""Unchanged programs on hosts that run a daemon."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness.broker import Member
from harness.processes import BUILD, PATIENCE, costs, mpirun, overslept_ms, run, started, wait_until

LULL = BUILD / "bin/lull"
PROGRAMS = BUILD / "tests/programs"


@contextlib.contextmanager
def far_waits(mpi="openmpi"):
    """Fails if a rank slept on after its wait was over, because no ring came."""
    program = PROGRAMS / ("far_waits" + "_mpich" * (mpi == "mpich"))
    with started(*mpirun(3, mpi=mpi), LULL, "exec", "--report", program, stderr=subprocess.PIPE) as job:
        yield Member(job)
        report = job.communicate(timeout=PATIENCE)[1]
    # Each figure bounds that time from above. The drop-in's counts a whole nap that ran out just
    # before its ring arrived, and the program's also counts the time spent waiting for a core.
    late_ms = max(map(int, re.findall(r"late by at most (\d+) ms", report)))
    assert min(overslept_ms(report), late_ms) < 100, report


def rank_on(host):
    [pid] = wait_until(lambda: host.pids("far_waits") + host.pids("far_waits_mpich"))
    return pid


def wakeups(host):
    """How often its rank's main thread wakes in half a second."""
    return costs([rank_on(host)], 0.5)[0].wakeups_per_second / 2


def await_next_nap(pid):
    """Returns the seconds that it took the main thread to begin one."""
    def naps():
        return re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    start, before = time.monotonic(), naps()
    wait_until(lambda: naps() != before)
    return time.monotonic() - start


def await_deep_sleep(host):
    """Returns as its rank begins a long nap, so that a missed ring would make it late by all of that."""
    pid = rank_on(host)
    wait_until(lambda: wakeups(host) <= 2)
    await_next_nap(pid)


def await_short_naps(hosts):
    """A rank learns that its own daemon was killed only when its nap runs out. Short ones are at most 50 ms."""
    for host in hosts:
        wait_until(lambda: wakeups(host) >= 9)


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
            await_deep_sleep(served[2])
            assert job("go") == "met"


@pytest.mark.parametrize("victim", [0, 1, 2])
def test_rings_stop_and_start_with_any_daemon(served, victim):
    with far_waits() as job:
        job.tell("recv")
        wait_until(lambda: wakeups(served[2]) <= 2)
        served[victim].end("lulld")
        await_short_naps(served[1:])
        served[victim].start_daemon()
        assert job("go") == "met"
        job.tell("recv")
        await_deep_sleep(served[2])
        assert job("go") == "met"


def test_naps_grow_from_when_the_sleeper_was_heard(served):
    """A node that hears of the sleeper a little later sends without a ring until then."""
    with far_waits() as job:
        job.tell("recv")
        await_deep_sleep(served[2])
        served[1].end("lulld")
        await_short_naps(served[1:])
        sleeper, [home] = rank_on(served[2]), served[0].pids("lulld")
        os.kill(home, signal.SIGSTOP)
        served[1].start_daemon()
        os.kill(home, signal.SIGCONT)
        naps = [0, 0]
        wait_until(lambda: naps.append(await_next_nap(sleeper)) or min(naps[-2:]) > 0.2)
        assert [nap for nap in naps[:-2] if nap > 0.06], naps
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
