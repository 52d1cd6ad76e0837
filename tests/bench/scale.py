"""Large jobs, and starting and restarting."""

import os
import signal
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.broker import Broker
from harness.processes import fields, mpirun, resident_mb, run, started, status, wait_until

from .measure import Figures, in_turns, row, table
from .peers import DRIVERS, driver, serving


def milliseconds(action: Callable[[], object], repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        action()
    return (time.perf_counter() - start) / repeats * 1e3


def with_queued(tasks: int) -> Figures:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Broker(Path(folder)) as broker:
        member = broker.member("create", "j")
        assert [member(f"fill q {tasks}"), member("sync")] == ["ok", "ok"]
        figures = {"take": milliseconds(lambda: member("work q 1000")),
                   "status": milliseconds(broker.status, 10), "memory": resident_mb(broker.process.pid)}

        def restart() -> None:
            broker.restart()
            assert member("sync") == "ok"

        figures["restart"] = milliseconds(restart)
        member.leave()
        figures["resume"] = milliseconds(lambda: broker.member("create", "j"))
        return figures


def long_queues() -> None:
    table("A named job with a long queue", ["Tasks of 64 bytes", "Take and finish, µs", "`lull status`, ms",
                                            "lulld, MB", "Restart, ms", "Resume, ms"])
    sizes = [2000, 1_000_000, 10_000_000]
    for size, figures in zip(sizes, in_turns(*(partial(with_queued, size) for size in sizes), rounds=1)):
        row(f"{size:,}", *figures.values())


def churn() -> None:
    table("lulld's MB after so many tasks have passed", ["Job", "1M", "4M", "7M", "10M", "Journal at the end, MB"])
    for job in ((), ("j",)):
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Broker(Path(folder)) as broker:
            member = broker.member("create", *job)
            sizes = []
            for millions in (1, 3, 3, 3):
                assert member(f"churn q {millions * 1_000_000}") == "ok"
                sizes.append(resident_mb(broker.process.pid))
            disk = sum(path.stat().st_size for path in broker.state.rglob("*.db*")) / 1e6
            row("Named" if job else "Unnamed", *sizes, disk)


def attaching() -> None:
    def attach(times: int) -> Figures:
        with tempfile.TemporaryDirectory() as folder:
            env = {"TMPDIR": folder, "XDG_RUNTIME_DIR": folder, "LULL_SOCKET": ""}
            runs = [run(*mpirun(2), DRIVERS / "busy_farm", 0, 0, env=env) for _ in range(times)]
            os.kill(status(env)["daemon"]["pid"], signal.SIGKILL)
        return fields(runs[-1].stdout)

    cold, warm = in_turns(partial(attach, 1), partial(attach, 2))
    table("Attaching 2 ranks", ["Broker", "ms"])
    row("Running", warm["attach_ms"])
    row("Private, and started by this attach", cold["attach_ms"])


def status_under_load() -> None:
    with serving("lull") as (folder, _):
        env = {"LULL_SOCKET": str(folder / "lull.sock"), "PRODUCER_BATCH": "256"}
        idle = milliseconds(partial(status, env), 20)
        with started(driver("lull"), "farm", 2_000_000, env=env):
            wait_until(lambda: len(status(env)["jobs"]))
            loaded = milliseconds(partial(status, env), 20)
    table("`lull status`", ["Broker", "ms"])
    row("Idle", idle)
    row("Running a farm at full speed on all cores", loaded)


def main() -> None:
    status_under_load()
    long_queues()
    churn()
    attaching()
