"""One workload of drivers/bench.h on one broker, which is started afresh for it."""

import contextlib
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.processes import BUILD, Word, fields, mpirun, run, started, wait_until

from .measure import Figures

DRIVERS = BUILD / "tests/bench"
REDIS: list[Word] = ["redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", ""]
NATS_PORT = 14222
SERVERS: dict[str, list[Word]] = {
    "lull": [BUILD / "bin/lulld", "--socket", "lull.sock", "--state-dir", "state"],
    "redis": REDIS,
    "redis-fsync": [*REDIS, "--appendonly", "yes", "--appendfsync", "always"],
    "beanstalkd": ["beanstalkd", "-l", "unix:beanstalkd.sock"],
    "zeromq": [DRIVERS / "drive_zeromq", "broker"],
    "nats": ["nats-server", "-a", "127.0.0.1", "-p", NATS_PORT],
}


def listens(name: str, folder: Path) -> bool:
    with socket.socket(socket.AF_INET if name == "nats" else socket.AF_UNIX) as probe:
        if name == "nats":
            return probe.connect_ex(("127.0.0.1", NATS_PORT)) == 0
        return probe.connect_ex(str(folder / f"{name}.sock")) == 0


@contextlib.contextmanager
def serving(peer: str) -> Iterator[tuple[Path, int]]:
    """Gives the folder in which the driver must run, and the server's pid."""
    with (tempfile.TemporaryDirectory(dir="/var/tmp") as name, open(f"{name}/log", "w") as log,
          started(*SERVERS[peer], cwd=name, stdout=log, stderr=log) as server):
        wait_until(lambda: listens(peer.split("-")[0], Path(name)))
        yield Path(name), server.pid


def driver(peer: str) -> Path:
    return DRIVERS / f"drive_{peer.split('-')[0]}"


def drive(peer: str, workload: str, count: int, workers: int = 2, **settings: str) -> Figures:
    env = {"LULL_SOCKET": "lull.sock", "BUDGET": "2"} | settings
    workers = workers if workload.startswith("farm") else 1
    command: list[Word] = [driver(peer), workload, count, workers]
    if peer == "mpi":
        return fields(run(*mpirun(workers + 1), *command, env=env).stdout)
    with serving(peer) as (folder, _):
        return fields(run(*command, cwd=folder, env=env).stdout)
