import contextlib
import itertools
import math
import re
import sys

import pytest
from harness.processes import BUILD, SOURCE, mpirun, run, started, wait_until


def example(broker, name, ranks):
    return run(*mpirun(ranks), BUILD / "examples" / name, env=broker.env).stdout.splitlines()


@pytest.mark.parametrize("name, ranks", [("farm", 1), ("farm", 4), ("farm_classic", 3)])
def test_farms_find_the_area(broker, name, ranks):
    [line] = example(broker, name, ranks)
    assert float(line.split()[1]) == pytest.approx(1.5066, abs=0.002)  # the published value


def test_server_answers_every_client(broker):
    expected = ["dealt 50 numbers"] + [f"got {n} to {n + 9}" for n in range(0, 50, 10)]
    assert sorted(example(broker, "server", 6)) == expected


def test_roll_call_reaches_each_rank(broker):
    assert example(broker, "roll_call", 4) == [f"rank {n} says: {n} x 7 = {n * 7}" for n in (1, 2, 3)]


def test_failing_worker_is_reported(broker):
    assert example(broker, "failing_worker", 4) == [
        "case 42 failed: no real root", f"99 of 100 cases done, sum {sum(range(100)) - 42}"]


@pytest.mark.parametrize("name", ["sweep_before", "sweep"])
def test_fortran_sweep(broker, name):
    def anomaly(eccentricity, value=1.0):
        for _ in range(200):
            value = 1 + eccentricity * math.sin(value)
        return value

    total = sum(anomaly(case / 100) for case in range(1, 51) if case != 13)
    assert example(broker, name, 4) == [
        "case 13 failed: the orbit is not closed", f"49 cases solved, sum {total:.6f}"]


def test_knapsack_agrees_with_trying_everything(broker):
    source = (SOURCE / "examples/knapsack.cc").read_text()
    items = [(int(weight), int(value)) for weight, value in re.findall(r"{(\d+), (\d+)}", source)]
    ratios = [value / weight for weight, value in items]
    assert ratios == sorted(ratios, reverse=True)  # or its bound is wrong
    best = max(sum(value for _, value in choice) for count in range(len(items))
               for choice in itertools.combinations(items, count)
               if sum(weight for weight, _ in choice) <= 750)
    assert example(broker, "knapsack", 3) == [f"best value {best}"]


@pytest.mark.parametrize("name, ranks, line", [
    ("rounds", 2, "x = 1.000000, 2.000000, ..., 16.000000"),
    ("window", 3, "pi is about 3.14"),
    ("groups", 5, f"total {sum(i * i for n in range(21) for i in range(n + 1))}")])
def test_known_answers(broker, name, ranks, line):
    assert example(broker, name, ranks) == [line]


def test_ready_workers_wait_until_set_running(broker):
    with started(*mpirun(3), BUILD / "examples/ready", env=broker.env) as job:
        wait_until(lambda: broker.activities() == ["ELSEWHERE", "TAKING", "TAKING"])
        lines = job.communicate("2.5\n", 60)[0].splitlines()
    assert sorted(lines[1:]) == [f"rank {rank} runs at speed 2.5" for rank in (1, 2)]


def test_python_serves_several_launches(broker, stubs):
    """Guests reach only the jobs of their own node, so each node gets a server."""
    env = broker.env | {"PYTHONPATH": str(stubs)}
    with contextlib.ExitStack() as stack:
        for host in getattr(broker, "hosts", [None]):
            if host:
                host.start_daemon()
                run("cp", "-r", stubs, f"/proc/{host.init}/root/tmp")
                env = {"PYTHONPATH": "/tmp/stubs", "LULL_SOCKET": "/run/lull.sock"}
            server = stack.enter_context(started(
                *(host.enter if host else []), sys.executable, SOURCE / "examples/factor.py", env=env))
            stack.callback(host.reboot if host else server.terminate)
            assert server.stdout.readline() == "serving\n"
        for _ in range(2):
            assert sorted(example(broker, "ask", 2)) == ["360 = 2 x 2 x 2 x 3 x 3 x 5", "361 = 19 x 19"]
