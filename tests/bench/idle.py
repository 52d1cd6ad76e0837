"""What a waiting job costs."""

import tempfile
from pathlib import Path

from harness.broker import Broker
from harness.processes import BUILD, costs, mpirun, resident_mb, started, wait_until

from .measure import row, table

SECONDS = 20


def main() -> None:
    table(f"Idle for {SECONDS} s", ["Process", "CPU %", "Wake-ups /s", "Threads that woke", "MB"])
    with (tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker,
          started(*mpirun(4), BUILD / "tests/programs/attach_cases", "idle", env=broker.env) as job):
        wait_until(lambda: broker.activities() == ["ELSEWHERE", "LEFT", "TAKING", "TAKING"])
        ranks = [member["pid"] for member in broker.status()["jobs"][0]["members"]]
        pids = {"lulld": broker.process.pid, "rank in lull_take": ranks[2], "rank in MPI_Finalize": ranks[1]}
        costs([], 5)  # lets what the start set off die down
        for (name, pid), cost in zip(pids.items(), costs(list(pids.values()), SECONDS)):
            threads = sorted({thread.split("/")[0] for thread in cost.woken_threads})
            row(name, cost.cpu_percent, cost.wakeups_per_second, ", ".join(threads), resident_mb(pid))
        job.communicate()
