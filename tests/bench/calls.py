"""Request and reply through each broker, and what each costs while it waits. Draws the chart."""

import contextlib
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness.processes import SOURCE, costs, mpirun, started, wait_until

from .chart import draw
from .measure import Figures, in_turns, row, table
from .peers import drive, driver, serving

NAMES = {"lull": "Lull", "redis": "Redis", "beanstalkd": "beanstalkd", "zeromq": "ZeroMQ", "nats": "NATS",
         "mpi": "Spinning MPI"}


def children(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@contextlib.contextmanager
def running(peer: str, workload: str, count: int, **env: str) -> Iterator[list[int]]:
    """Gives the pids of the broker, the worker and the client; for MPI, that of the worker."""
    if peer == "mpi":
        with started(*mpirun(2), driver(peer), workload, count, 1, env=env) as job:
            yield wait_until(lambda: children(job.pid) if len(children(job.pid)) == 2 else None)[1:]
        return
    with (serving(peer) as (folder, server),
          started(driver(peer), workload, count, cwd=folder, env=env | {"LULL_SOCKET": "lull.sock"}) as job):
        yield [server, *wait_until(lambda: children(job.pid)), job.pid]


def cpu_percent(peer: str, workload: str, seconds: float, **env: str) -> list[float]:
    with running(peer, workload, 1000, BUDGET="20", **env) as pids:
        time.sleep(1)  # lets the start die down
        return [cost.cpu_percent for cost in costs(pids, seconds)]


def main() -> None:
    hot = in_turns(*(partial(drive, peer, "call", 100_000, BUDGET="0.3") for peer in NAMES))
    cold = in_turns(*(partial(drive, peer, "call", 1000, BUDGET="0.8", GAP_US="20000") for peer in NAMES))
    table("Calls", ["Broker", "Back to back, µs", "Every 20 ms, µs", "Then its busiest process, CPU %",
                    "Idle, broker and worker, CPU %"])
    points: dict[str, Figures] = {}
    for (peer, name), dense, sparse in zip(NAMES.items(), hot, cold):
        points[name] = {"latency": dense["p50_us"], "cpu": sum(cpu_percent(peer, "idle", 4)[:2])}
        row(name, dense["p50_us"], sparse["p50_us"], max(cpu_percent(peer, "call", 2, GAP_US="20000")),
            points[name]["cpu"])
    (SOURCE / "docs/latency.svg").write_text(draw(points))
