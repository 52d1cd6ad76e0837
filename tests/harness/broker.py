"""A lulld of one's own, and members that take commands (tests/programs/member.cc)."""

import contextlib
import select
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .processes import BUILD, LULLD, PATIENCE, Word, run, started, status, wait_until


class Member:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def tell(self, command: str) -> None:
        print(command, file=self.process.stdin, flush=True)

    def hear(self) -> str:
        assert self.process.stdout
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the member is silent"
        return str(self.process.stdout.readline()).rstrip("\n")

    def __call__(self, command: str) -> str:
        self.tell(command)
        return self.hear()

    def joined(self) -> "Member":
        assert (greeting := self.hear()) == "joined", greeting
        return self

    def leave(self) -> None:
        self.process.communicate(timeout=PATIENCE)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Broker:
    """Ends the daemon, and the members that it started, on exit."""

    def __init__(self, folder: Path, *options: Word, prefix: Path = BUILD, under: Sequence[Word] = ()) -> None:
        self.processes = contextlib.ExitStack()
        self.prefix = prefix
        self.socket = folder / "lull.sock"
        self.state = folder / "state"
        self.log = folder / "lulld.log"
        self.env = {"LULL_SOCKET": str(self.socket)}
        self.command: list[Word] = [
            *under, LULLD or prefix / "bin/lulld", "--socket", self.socket, "--state-dir", self.state, *options]
        self.start()

    def __enter__(self) -> "Broker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.processes.close()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = self.processes.enter_context(started(*self.command, stderr=log))
        wait_until(lambda: self.process.poll() is not None or self.lull("status").returncode == 0)
        assert self.process.poll() is None, self.log.read_text()

    def kill(self) -> None:
        """Fails if it had died already, as of a crash or a sanitizer's finding."""
        self.process.kill()
        assert self.process.wait() == -signal.SIGKILL, self.log.read_text()

    def restart(self) -> None:
        self.kill()
        self.start()

    def lull(self, *words: Word, user: Sequence[Word] = ()) -> "subprocess.CompletedProcess[str]":
        return run(*user, self.prefix / "bin/lull", *words, env=self.env, check=False)

    def status(self, user: Sequence[Word] = ()) -> Any:
        return status(self.env, user, self.prefix)

    def activities(self) -> list[str]:
        return [member["activity"] for job in self.status()["jobs"] for member in job["members"]]

    def start_member(self, *words: Word, user: Sequence[Word] = ()) -> Member:
        program = self.prefix / "tests/programs/member"
        return Member(self.processes.enter_context(started(*user, program, *words, env=self.env)))

    def member(self, *words: Word, user: Sequence[Word] = ()) -> Member:
        return self.start_member(*words, user=user).joined()
