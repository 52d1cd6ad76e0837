"""Lull, with its journal on, against other brokers."""

import os
from functools import partial

from harness.processes import fields, mpirun, run

from .measure import Figures, in_turns, row, table, times
from .peers import DRIVERS, drive, serving

CORES = len(os.sched_getaffinity(0))


def farm(title: str, peer: str, workload: str, count: int, target: str, **settings: str) -> None:
    settings = {"PRODUCER_BATCH": "1" if workload == "farm-big" else "256"} | settings
    ours, theirs = in_turns(partial(drive, "lull", workload, count, 2, **settings),
                            partial(drive, peer, workload, count, 2, **settings))
    row(title, ours["per_second"], peer, theirs["per_second"],
        times(ours["per_second"] / theirs["per_second"]), target)


def farms() -> None:
    table("Tasks a second", ["Workload", "Lull", "Peer", "Its rate", "Ratio", "Target"])
    farm("One at a time", "redis", "farm", 200_000, "3x")
    farm("Batches of 256", "redis", "farm-pipe", 2_000_000, "2x")
    farm("Named job, one at a time", "redis-fsync", "farm", 20_000, "10x", JOB="j")
    farm("Named job, batches of 256", "redis-fsync", "farm-pipe", 1_000_000, "2x", JOB="j")
    farm("Tasks of 1 MiB", "redis", "farm-big", 1000, "2x", BYTES=str(1 << 20))
    farm("Tasks of 16 MiB", "redis", "farm-big", 60, "2x", BYTES=str(16 << 20))
    farm("gRPC only, one at a time", "beanstalkd", "farm", 30_000, "1x", LULL_TRANSPORT="grpc")
    farm("gRPC only, batches of 256", "redis", "farm-pipe", 2_000_000, "1x", LULL_TRANSPORT="grpc")


def crowd() -> None:
    few, many = in_turns(*(partial(drive, "lull", "farm", 500_000, workers, PRODUCER_BATCH="256")
                           for workers in (2, 128)))
    table("Many workers, one task at a time", ["Workers", "Tasks a second", "Ratio", "Least share of any, % of even"])
    for workers, figures in ((2, few), (128, many)):
        row(workers, figures["per_second"], times(figures["per_second"] / few["per_second"]), figures["least_share"])


def all_working() -> None:
    def on_lull(micros: int) -> Figures:
        with serving("lull") as (folder, _):
            return fields(run(*mpirun(CORES), DRIVERS / "busy_farm", micros, 1_000_000 // micros,
                              env={"LULL_SOCKET": str(folder / "lull.sock")}).stdout)

    def classic(micros: int) -> Figures:
        return fields(run(*mpirun(CORES), DRIVERS / "wait_bench", "farm", micros, 200_000 // micros).stdout)

    table(f"Use of the cores by {CORES} ranks, %", ["Task, µs", "Lull", "A spinning master"])
    for micros in (100, 300, 1000):
        ours, theirs = in_turns(partial(on_lull, micros), partial(classic, micros), rounds=3)
        row(micros, ours["percent"], theirs["per_second"] * micros / CORES / 1e4)


def main() -> None:
    farms()
    crowd()
    all_working()
