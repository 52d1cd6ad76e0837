"""The hosts of tests/rigs/with-hosts.sh, for code that runs on its head."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .broker import Member
from .processes import BUILD, LULLD, Word, is_running, run, started, status, wait_until


class Host:
    def __init__(self, name: str, cluster: "Cluster") -> None:
        self.name = name
        self.cluster = cluster
        self.enter: list[Word] = ["host-run", name]
        self.address = f"10.77.0.{name.removeprefix('host')}"

    @property
    def init(self) -> int:
        return int(Path(f"/run/test-hosts/{self.name}.pid").read_text())

    def run(self, *command: Word, check: bool = True) -> "subprocess.CompletedProcess[str]":
        return run(*self.enter, *command, env=self.cluster.env, check=check)

    def start(self, *command: Word, **options: Any) -> "subprocess.Popen[str]":
        return self.cluster.processes.enter_context(
            started(*self.enter, *command, env=self.cluster.env, **options))

    def pids(self, program: str) -> list[int]:
        """As the head numbers them."""
        found = run("pgrep", "--ns", self.init, "--nslist", "pid", "-x", program, check=False)
        return [pid for pid in map(int, found.stdout.split()) if is_running(pid)]

    def end(self, program: str, how: signal.Signals = signal.SIGKILL) -> None:
        pids = self.pids(program)
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, how)
        wait_until(lambda: not any(map(is_running, pids)))

    def start_daemon(self, *options: Word) -> None:
        """Where the system's would be. Without one, clients start a private broker."""
        self.start(LULLD or BUILD / "bin/lulld", "--socket", "/run/lull.sock", "--state-dir",
                   "/tmp/state", "--shared", *options)
        wait_until(lambda: "daemon" in self.status())

    def status(self) -> Any:
        return status(self.cluster.env, self.enter)

    def activities(self) -> list[str]:
        return [member["activity"] for job in self.status()["jobs"] for member in job["members"]]

    def ports(self) -> list[int]:
        """Those that a daemon listens on."""
        lines = self.run("ss", "-Hltnp").stdout.splitlines()
        return [int(line.split()[3].rpartition(":")[2]) for line in lines if "lulld" in line]

    def start_member(self, *words: Word) -> Member:
        return Member(self.start(BUILD / "tests/programs/member", *words))

    def member(self, *words: Word) -> Member:
        return self.start_member(*words).joined()

    def cut(self) -> None:
        run("host-cut", self.name)

    def rejoin(self) -> None:
        run("host-join", self.name)

    def reboot(self) -> None:
        run("host-kill", self.name)
        run("host-boot", self.name)


class Cluster:
    """Leaves every host as it found it."""

    def __init__(self, size: int = 3, **env: str) -> None:
        self.processes = contextlib.ExitStack()
        self.env = {"XDG_STATE_HOME": "/tmp/state"} | env
        self.hosts = [Host(name, self) for name in os.environ["TEST_HOSTS"].split(",")[:size]]
        shared = tempfile.TemporaryDirectory(dir=BUILD)
        self.folder = Path(self.processes.enter_context(shared))
        self.invitation = self.folder / "invitation"

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *exception: Any) -> None:
        for host in self.hosts:
            host.reboot()
        self.processes.close()

    def launch(self, *hosts: Host, job: Word = "-") -> list[Member]:
        """A rank on each."""
        first = hosts[0].member("launch", job, len(hosts), self.invitation)
        return [first] + [host.member("rank", self.invitation, rank)
                          for rank, host in enumerate(hosts[1:], 1)]

    def activities(self) -> list[str]:
        return self.hosts[0].activities()
