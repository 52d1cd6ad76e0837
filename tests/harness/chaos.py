"""Kills workers, submitters and the daemon at seeded moments, and checks every result.

    PYTHONPATH=tests python3 -m harness.chaos FAULTS [SEED]
"""

import contextlib
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from .broker import Broker
from .processes import BUILD, PATIENCE, Word, started, wait_until

MEMBER = BUILD / "tests/programs/chaos_member"
NO_BROKER, NO_JOB, BUSY, DIED = 5, 6, 7, 10


def check(lines: list[str], roots: int, depth: int) -> None:
    """Fails on a result that is lost, doubled, wrong or credited to another root."""
    expected = Counter(f"{(number >> level) - roots} {number} {3 * number + 1}"
                       for level in range(depth + 1) for number in range(roots << level, 2 * roots << level))
    expected.update(["launched", f"count {expected.total()}"])
    found = Counter(lines)
    assert found == expected, f"lost {list(expected - found)[:5]}, extra {list(found - expected)[:5]}"


def came_too_early(member: "subprocess.Popen[str]") -> bool:
    """True if it ended because it tried to join, for the first time, while the daemon was dead."""
    return member.poll() == NO_BROKER and "came back" not in member.communicate()[1]


class Run(contextlib.ExitStack):
    """One named job, from its first launch to its last result."""

    def __init__(self, broker: Broker, name: str, roots: int, depth: int) -> None:
        super().__init__()
        self.broker = broker
        self.name = name
        self.shape = (roots, depth)
        self.output = broker.socket.with_name("results")
        self.boss = self.launch()
        self.workers = [self.start("worker", name) for _ in range(3)]

    def start(self, *words: Word, **options: object) -> "subprocess.Popen[str]":
        return self.enter_context(started(MEMBER, *words, env=self.broker.env, stderr=subprocess.PIPE, **options))

    def launch(self) -> "subprocess.Popen[str]":
        with self.output.open("w") as output:
            return self.start("boss", self.name, *self.shape, stdout=output)

    def is_over(self) -> bool:
        """Also replaces those who were killed, or left with the launch that they served."""
        for at, worker in enumerate(self.workers):
            if worker.poll() is not None:
                assert worker.returncode in (0, -9, NO_JOB, DIED) or came_too_early(worker), worker.communicate()
                self.workers[at] = self.start("worker", self.name)
        if self.boss.poll() in (-9, BUSY) or came_too_early(self.boss):
            self.boss = self.launch()
        assert self.boss.poll() in (None, 0, -9, BUSY, NO_BROKER), self.boss.communicate()
        return self.boss.returncode == 0

    def strike(self, dice: random.Random) -> str:
        victims = dice.choice(["worker"] * 3 + ["daemon"] * 3 + ["submitter", "daemon worker", "daemon submitter"])
        if "daemon" in victims:
            self.broker.kill()
        if "worker" in victims:
            dice.choice(self.workers).kill()
        if "submitter" in victims:
            self.boss.kill()
        if "daemon" in victims:
            self.broker.start()
        return victims


def chaos(broker: Broker, faults: int, seed: int) -> Counter[str]:
    dice = random.Random(seed)
    struck: Counter[str] = Counter()
    while struck.total() < faults:
        name = f"chaos-{struck.total()}-{dice.random()}"
        with Run(broker, name, *(shape := dice.choice([(30_000, 0), (4, 12), (1000, 4)]))) as run:
            while struck.total() < faults and not run.is_over():
                time.sleep(dice.uniform(0, 0.05))  # chooses the moment
                struck[run.strike(dice)] += 1
            wait_until(run.is_over, 3 * PATIENCE)
            check(run.output.read_text().splitlines(), *shape)
    assert broker.process.poll() is None, broker.log.read_text()
    return struck


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Broker(Path(folder)) as daemon:
        print("No result lost, doubled or wrong after", dict(chaos(daemon, int(sys.argv[1]), int(sys.argv[-1]))))
