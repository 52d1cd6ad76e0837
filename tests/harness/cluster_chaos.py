"""Kills and cuts off hosts, daemons and ranks at seeded moments, and checks every result.

    PYTHONPATH=tests tests/rigs/with-hosts.sh 3 python3 -m harness.cluster_chaos FAULTS [SEED]
"""

import contextlib
import itertools
import os
import random
import subprocess
import sys
import time
from collections import Counter

from .chaos import BUSY, MEMBER, NO_BROKER, NO_JOB, check
from .cluster import Cluster, Host
from .processes import PATIENCE, is_running, wait_until

HOST_TIMEOUT = 3
FAULTS = (["worker", "relay", "home daemon"] * 4
          + ["both daemons", "submitter", "short cut", "long cut", "host", "power", "home power"])


class Run:
    """One job, named by a folder, from its first launch to its last result."""

    def __init__(self, cluster: Cluster, dice: random.Random, shape: tuple[int, int]) -> None:
        self.cluster = cluster
        self.dice = dice
        self.shape = shape
        self.job = cluster.folder / f"job-{dice.random()}"
        self.output = cluster.folder / "results"
        self.daemons: dict[Host, set[int]] = {host: set() for host in cluster.hosts}
        self.launch()

    def check_daemons(self) -> None:
        """Members would start a daemon that had crashed again, and so hide that."""
        for host, seen in self.daemons.items():
            assert all(map(is_running, seen)), f"a daemon on {host.name} has ended by itself"
            # A daemon leads its own session, and the process that starts it does not.
            with contextlib.suppress(ProcessLookupError):
                seen.update(pid for pid in host.pids("lulld") if os.getsid(pid) == pid)

    def end_daemon(self, host: Host) -> None:
        self.daemons[host].clear()
        host.end("lulld")

    def end_ranks(self) -> None:
        for host in self.cluster.hosts:
            host.end(MEMBER.name)

    def launch(self) -> None:
        """As mpirun would, on any host."""
        self.end_ranks()
        self.cluster.invitation.unlink(missing_ok=True)
        self.home, *self.others = self.dice.sample(self.cluster.hosts, len(self.cluster.hosts))
        with self.output.open("w") as output:
            self.boss = self.home.start(MEMBER, "boss", self.job, *self.shape,
                                        self.cluster.invitation, stdout=output)
        wait_until(lambda: self.cluster.invitation.exists() or self.boss.poll() is not None)
        self.ranks = itertools.count(1)
        self.workers: dict[Host, subprocess.Popen[str]] = {}

    def is_over(self) -> bool:
        """Also replaces those who were killed."""
        if self.boss.poll() == 0:
            return True
        if self.boss.returncode is not None:
            assert self.boss.returncode in (-9, BUSY)
            self.launch()
            return False
        for host in self.others:
            if host not in self.workers or self.workers[host].poll() is not None:
                assert host not in self.workers or self.workers[host].returncode in (
                    -9, NO_JOB, NO_BROKER)
                self.workers[host] = host.start(MEMBER, "rank", self.cluster.invitation,
                                                next(self.ranks))
        return False

    def strike(self) -> str:
        self.check_daemons()
        fault = self.dice.choice(FAULTS)
        victim = self.home if fault in ("submitter", "home power") else self.dice.choice(self.others)
        if fault in ("worker", "submitter"):
            victim.end(MEMBER.name)
        if fault in ("relay", "both daemons"):
            self.end_daemon(victim)
        if fault in ("home daemon", "both daemons"):
            self.end_daemon(self.home)
        if "cut" in fault or "power" in fault:
            victim.cut()
        if "cut" in fault:
            time.sleep(HOST_TIMEOUT if fault == "long cut" else self.dice.uniform(0, 0.5))
            victim.rejoin()
        if fault == "host" or "power" in fault:
            self.daemons[victim].clear()
            victim.reboot()
        return fault


def chaos(faults: int, seed: int) -> Counter[str]:
    dice = random.Random(seed)
    struck: Counter[str] = Counter()
    while struck.total() < faults:
        with Cluster(LULLD_HOST_TIMEOUT=str(HOST_TIMEOUT), LULLD_LINGER="1000") as cluster:
            run = Run(cluster, dice, dice.choice([(30_000, 0), (4, 12), (1000, 4)]))
            while struck.total() < faults and not run.is_over():
                time.sleep(dice.uniform(0, 0.15))  # chooses the moment
                struck[run.strike()] += 1
            wait_until(run.is_over, 3 * PATIENCE)
            run.check_daemons()
            check(run.output.read_text().splitlines(), *run.shape)
    return struck


if __name__ == "__main__":
    print("No result lost, doubled or wrong after", dict(chaos(int(sys.argv[1]), int(sys.argv[-1]))))
