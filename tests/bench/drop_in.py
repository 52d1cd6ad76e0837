"""The same binaries with and without `lull exec`."""

import contextlib
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from harness.processes import BUILD, Word, costs, fields, mpirun, run, started

from .measure import ROUNDS, Figures, in_turns, row, table, times

EXEC: list[Word] = [BUILD / "bin/lull", "exec"]
NAPPING: list[Word] = ["env", f"LD_PRELOAD={BUILD}/lib/libnapping.so"]
NO_SINGLE_COPY = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none"}
YIELDING = {"OMPI_MCA_mpi_yield_when_idle": "1"}
CORES = len(os.sched_getaffinity(0))


def wait_bench(ranks: int, arguments: Sequence[Word], wrapper: Sequence[Word], mpi: str = "openmpi",
               env: dict[str, str] | None = None) -> Figures:
    program = BUILD / "tests/bench" / ("wait_bench" + "_mpich" * (mpi == "mpich"))
    return fields(run(*mpirun(ranks, mpi=mpi), *wrapper, program, *arguments, env=env).stdout)


def compare(title: str, key: str, target: str, measure: Callable[[Sequence[Word]], Figures]) -> None:
    ours, plain = in_turns(partial(measure, EXEC), partial(measure, []))
    row(title, ours[key], plain[key], times(ours[key] / plain[key]), target)


def hpcc(wrapper: Sequence[Word]) -> Figures:
    lines = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text().splitlines()
    lines[5], lines[10], lines[11] = "3000 Ns", "1 Ps", "2 Qs"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hpccinf.txt").write_text("\n".join(lines) + "\n")
        start = time.perf_counter()
        run(*mpirun(2), *wrapper, "hpcc", cwd=folder, env={"OPENBLAS_NUM_THREADS": "1"})
        return {"seconds": time.perf_counter() - start}


def busy() -> None:
    table("The drop-in when busy", ["Workload", "With it", "Without", "Ratio", "Target"])
    for mpi in ("openmpi", "mpich"):
        compare(f"8-byte round trip, {mpi}, µs", "mean_us", "at most 1.1x",
                partial(wait_bench, 2, ["request", 0, 200_000], mpi=mpi))
    for size, name in [(1 << 16, "64 KiB"), (1 << 20, "1 MiB"), (1 << 25, "32 MiB")]:
        for copies, env in [("on", {}), ("off", NO_SINGLE_COPY)]:
            compare(f"{name} round trip, single-copy {copies}, µs", "p50_us", "at most 1.1x",
                    partial(wait_bench, 2, ["request", 0, max(20, (1 << 28) // size), size], env=env))
    compare("hpcc, s", "seconds", "at most 1.03x", hpcc)


def crowded() -> None:
    """Runs differ by where the kernel puts the ranks, so this takes all the steps over all the time."""
    table("More ranks than cores, steps/s", ["Workload", "With it", "Yielding", "Ratio"])
    for kind, ranks in [("farm", CORES + 1), ("farm", 4 * CORES), ("stencil", CORES + 1), ("stencil", 4 * CORES)]:
        for micros in (30, 130, 1000):
            count = 500_000 * CORES // micros // (ranks if kind == "stencil" else 1)
            ours, plain = in_turns(*(partial(wait_bench, ranks, [kind, micros, count], wrapper, env=YIELDING)
                                     for wrapper in (EXEC, [])), rounds=2 * ROUNDS, pick=statistics.harmonic_mean)
            row(f"{kind}, {ranks} ranks, {micros} µs", ours["per_second"], plain["per_second"],
                times(ours["per_second"] / plain["per_second"]))


def sparse() -> None:
    table("A request every 20 ms", ["How the server waits", "Round trip, µs", "Its CPU %"])
    ways = {"`lull exec`": EXEC, "tests and naps": NAPPING, "spins": []}
    measures = [partial(wait_bench, 2, ["request", 20_000, 50], wrapper) for wrapper in ways.values()]
    for name, figures in zip(ways, in_turns(*measures)):
        row(name, figures["p50_us"], figures["server_cpu_pct"])


def long_waits() -> None:
    table("Long waits under `lull exec`", ["Wait", "Round trip, µs", "CPU %", "Wake-ups /s"])
    for name, figures in [
        ("MPI_Recv for 10 s, Open MPI", wait_bench(2, ["request", 10_000_000, 1], EXEC)),
        ("MPI_Recv for 10 s, MPICH", wait_bench(2, ["request", 10_000_000, 1], EXEC, "mpich")),
    ]:
        row(name, figures["p50_us"], figures["server_cpu_pct"], figures["server_wakeups_per_s"])


def share_of_a_second_job(wrapper: Sequence[Word]) -> Figures:
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(started(*mpirun(CORES), *wrapper, BUILD / "tests/programs/plain_cases", "hold"))
        assert job.stdout and re.match("pid", job.stdout.readline())
        hogs = [stack.enter_context(started("taskset", "-c", core, "sha256sum", "/dev/zero"))
                for core in os.sched_getaffinity(0)]
        share = sum(cost.cpu_percent for cost in costs([hog.pid for hog in hogs], 2)) / CORES
        job.communicate()
    return {"percent": share}


def main() -> None:
    busy()
    compare("A second job's share of the machine, %", "percent", "at least 98%", share_of_a_second_job)
    crowded()
    sparse()
    long_waits()
