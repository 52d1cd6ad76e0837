"""Starting Lull's programs, waiting for conditions, and measuring what a process costs."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LULL_BUILD", SOURCE / "build"))
# Another daemon than the build's own, such as one under a sanitizer.
LULLD = os.environ.get("LULLD")
PATIENCE = float(os.environ.get("PATIENCE", "60"))

T = TypeVar("T")
Word = str | int | float | Path


def mpirun(ranks: int, *options: Word, mpi: str = "openmpi", launcher: Word = "") -> list[Word]:
    """On the head of with-hosts.sh, the ranks are dealt out to the hosts in turn."""
    hosts = os.environ.get("TEST_HOSTS")
    if mpi == "mpich":
        return [launcher or "mpiexec.mpich", "-n", ranks, *(["-hosts", hosts] if hosts else []), *options]
    return [launcher or "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", ranks,
            *(["--host", hosts, "--map-by", "node"] if hosts else []), *options]


def as_user(uid: int) -> list[Word]:
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def wait_until(condition: Callable[[], T | None], patience: float = PATIENCE) -> T:
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return value


@contextlib.contextmanager
def started(*command: Word, env: dict[str, str] | None = None, **options: Any
            ) -> Iterator["subprocess.Popen[str]"]:
    """A process with pipes, which does not outlive the block. `env` adds to ours."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([str(word) for word in command], env=os.environ | (env or {}), text=True,
                          bufsize=1, **(pipes | options)) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()  # so that a launcher ends its ranks
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


def run(*command: Word, check: bool = True, timeout: float = 5 * PATIENCE, stdin: str = "",
        **options: Any) -> "subprocess.CompletedProcess[str]":
    with started(*command, stderr=subprocess.PIPE, **options) as process:
        out, err = process.communicate(stdin, timeout)
    assert not check or process.returncode == 0, f"{command}: {process.returncode}\n{out}{err}"
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def fields(line: str) -> dict[str, float]:
    """The numbers in a line of key=value pairs."""
    pairs = (word.split("=") for word in line.split() if "=" in word)
    return {key: float(value) for key, value in pairs if value[-1].isdigit()}


def overslept_ms(report: str) -> int:
    """The most of any rank, in what `lull exec --report` printed."""
    return max(map(int, re.findall(r"overslept by at most (\d+) ms", report)))


def state_of(pid: int) -> str:
    """As ps has it, and "Z" also for one that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def is_running(pid: int) -> bool:
    return state_of(pid) != "Z"


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def thread_counters(pid: int) -> dict[str, tuple[int, int]]:
    """For each thread, as "name/id": nanoseconds on a core, and how often it was put on one."""
    counters = {}
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            nanoseconds, _, runs = map(int, (thread / "schedstat").read_text().split())
            counters[f"{(thread / 'comm').read_text().strip()}/{thread.name}"] = (nanoseconds, runs)
    return counters


@dataclass
class Cost:
    cpu_percent: float
    wakeups_per_second: float
    woken_threads: list[str]


def costs(pids: Sequence[int], seconds: float) -> list[Cost]:
    """Watches the processes for a time."""
    before = [thread_counters(pid) for pid in pids]
    time.sleep(seconds)
    result = []
    for pid, old in zip(pids, before):
        spent = {name: (now[0] - old.get(name, (0, 0))[0], now[1] - old.get(name, (0, 0))[1])
                 for name, now in thread_counters(pid).items()}
        result.append(Cost(sum(cpu for cpu, _ in spent.values()) / seconds / 1e7,
                           sum(runs for _, runs in spent.values()) / seconds,
                           [name for name, (_, runs) in spent.items() if runs]))
    return result


def sleeps_until_released(*command: Word, **options: Any) -> str:
    """For a program whose two ranks print their pids, and wait until rank 0 has read a line."""
    with started(*command, **options) as job:
        assert job.stdout
        pids = [int(job.stdout.readline().split()[1]) for _ in range(2)]
        wait_until(lambda: all(cost.cpu_percent < 5 for cost in costs(pids, 0.1)), 20)
        out, _ = job.communicate("42\n", 60)
    assert job.returncode == 0
    return out


def status(env: dict[str, str] | None = None, user: Sequence[Word] = (), prefix: Path = BUILD) -> Any:
    return json.loads(run(*user, prefix / "bin/lull", "status", "--json", env=env).stdout)
