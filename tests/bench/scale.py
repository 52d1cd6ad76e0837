"""Whether a long queue slows the broker."""

import tempfile
import time
from functools import partial
from pathlib import Path

from harness.broker import Broker
from harness.processes import resident_mb

from .measure import Figures, in_turns, row, table

TAKES = 1000
STATUSES = 20


def with_queued(tasks: int) -> Figures:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Broker(Path(folder)) as broker:
        member = broker.member("create")
        assert [member(f"fill q {tasks}"), member("sync")] == ["ok", "ok"]
        start = time.perf_counter()
        for _ in range(TAKES):
            member(f"finish {member('take q')} done")
        taken = time.perf_counter()
        for _ in range(STATUSES):
            broker.status()
        return {"take": (taken - start) / TAKES * 1e6,
                "status": (time.perf_counter() - taken) / STATUSES * 1e3,
                "memory": resident_mb(broker.process.pid)}


def main() -> None:
    table("Long queues", ["Tasks of 64 bytes", "Take and finish, µs", "`lull status`, ms", "lulld, MB"])
    sizes = [TAKES, 1_000_000, 10_000_000]
    for size, figures in zip(sizes, in_turns(*(partial(with_queued, size) for size in sizes), rounds=3)):
        row(f"{size:,}", *figures.values())
