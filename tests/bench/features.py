"""Each feature through each language, on a small job and a large one."""

import os
from functools import partial

from harness.processes import fields, run

from .measure import Figures, in_turns, row, table, times
from .peers import DRIVERS, serving

FEATURES = {"flat": "Flat farm", "batches": "Batches of 256", "priorities": "1,000 priorities",
            "tree": "Binary tree of children", "rounds": "Rounds of 64", "queues": "Three queues",
            "values": "Add to a value and read it"}
SMALL = 1 << 16
LARGE = 1 << 20


def time_one(language: str, feature: str, count: int) -> Figures:
    # With a core each, the broker is at its fastest and steadiest, so a wrapper's cost shows most.
    cores = os.sched_getaffinity(0)
    with serving("lull") as (folder, server):
        run("taskset", "--all-tasks", "-cp", min(cores), server)
        return fields(run("taskset", "-c", max(cores), DRIVERS / f"features_{language}", feature, count, cwd=folder,
                          env={"LULL_SOCKET": "lull.sock"}).stdout)


def main() -> None:
    table("Features, ns a task", ["Feature", f"C, {SMALL:,} tasks", "C++", "Fortran", f"C, {LARGE:,} tasks"])
    for feature, title in FEATURES.items():
        c, cpp, fortran = (figures["ns"] for figures in in_turns(
            *(partial(time_one, language, feature, SMALL) for language in ("c", "cc", "f90")), rounds=9, pick=min))
        row(title, c, times(cpp / c), times(fortran / c), time_one("c", feature, LARGE)["ns"])
