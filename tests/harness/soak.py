"""Runs jobs for longer than any default timeout of gRPC, TLS or TCP, side by side.

    PYTHONPATH=tests python3 -m harness.soak [SECONDS]

It works on a copy of the build, so building again meanwhile does no harm.
"""

import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .broker import Broker
from .processes import BUILD, SOURCE, mpirun, resident_mb, run

RANKS = 3
# In place of the example's own work: each row takes a second, and has its number for a result.
SLOW_ROWS = """
#include <stdio.h>
#include <unistd.h>
typedef int stopwatch;
static stopwatch start_stopwatch(void) { return 0; }
static long pixels_inside(int row) { return sleep(1), row; }
static void report(int rank, long sum, stopwatch start) { if (rank == 0) printf("%ld", sum); }
"""


def farm(broker: Broker, seconds: int) -> str:
    """The README's."""
    folder = broker.prefix
    shutil.copy(SOURCE / "examples/farm.c", folder)
    (folder / "mandelbrot.h").write_text(SLOW_ROWS)
    flags = run("pkg-config", "--cflags", "--libs", "lull-mpi",
                env={"PKG_CONFIG_PATH": f"{folder}/lib/pkgconfig"}).stdout.split()
    rows = RANKS * seconds
    run("mpicc.openmpi", f"-DROWS={rows}", "farm.c", *flags, "-o", "farm", cwd=folder)
    output = run(*mpirun(RANKS), folder / "farm", env=broker.env, timeout=2 * seconds + 60).stdout
    assert int(output) == sum(range(rows)), output
    return f"the farm's {rows} results add up"


def long_task(broker: Broker, relay: Broker, seconds: int) -> str:
    """Its worker is behind a relay, so a TLS connection is silent for as long."""
    invitation = broker.prefix / "invitation"
    boss = broker.member("launch", "-", 2, invitation)
    worker = relay.member("rank", invitation, 1)
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]
    boss.tell("collect q")
    time.sleep(seconds)
    assert [worker("finish x X"), boss.hear()] == ["ok", "X"]
    return "the long task has its result"


def idle_server(broker: Broker, seconds: int) -> str:
    server = broker.member("create", "server")
    assert [server("churn warm-up 30000"), server("keep_open q")] == ["ok", "ok"]  # opens its lane
    server.tell("take q")
    time.sleep(seconds)
    caller = broker.member("connect", "server")
    caller.tell("call q ping")
    assert [server.hear(), server("finish ping pong"), caller.hear()] == ["ping", "ok", "pong"]
    return "the idle server answers"


def soak(folder: Path, seconds: int) -> list[str]:
    run("cmake", "--install", BUILD, "--prefix", folder)
    (folder / "tests/programs").mkdir(parents=True)
    run("c++", BUILD / "tests/programs/CMakeFiles/member.dir/member.cc.o", f"-L{folder}/lib", "-llull",
        f"-Wl,-rpath,{folder}/lib", "-o", folder / "tests/programs/member")
    (folder / "relay").mkdir()
    with (Broker(folder, "--interface=lo", prefix=folder) as broker,
          Broker(folder / "relay", prefix=folder) as relay, ThreadPoolExecutor() as threads):
        jobs = [threads.submit(farm, broker, seconds), threads.submit(long_task, broker, relay, seconds),
                threads.submit(idle_server, broker, seconds)]
        return [job.result() for job in jobs] + [f"the daemon has {resident_mb(broker.process.pid):.0f} MB"]


if __name__ == "__main__":
    duration = int(sys.argv[1]) if sys.argv[1:] else 7500
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        print(f"After {duration} s,", ", ".join(soak(Path(name), duration)))
