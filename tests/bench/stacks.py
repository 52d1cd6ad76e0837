"""The drop-in on each MPI: the table of docs/drop-in.md. tests/stacks.sh runs this."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness.processes import BUILD, SOURCE, Word, fields, run
from harness.stacks import CHOSEN, CONDA, Stack

from .drop_in import EXEC
from .measure import Figures, in_turns, row, table, times


def long_waits(stack: Stack) -> float:
    """The largest CPU share in any kind of wait, with and without MPI_THREAD_MULTIPLE."""
    command = [*stack.mpirun(7), *EXEC, stack.program("bench/long_waits.c")]
    with ThreadPoolExecutor() as threads:
        outputs = list(threads.map(lambda words: fields(run(*command, *words).stdout), [[], ["threads"]]))
    assert [len(output) for output in outputs] == [6, 6], outputs
    return max(share for output in outputs for share in output.values())


def long_waits_of(stacks: dict[str, Stack]) -> dict[str, float]:
    """The jobs are idle, so several run at once. They start apart from each other."""
    with ThreadPoolExecutor(len(stacks)) as threads:
        jobs = {}
        for name, stack in stacks.items():
            stack.program("bench/long_waits.c")
            jobs[name] = threads.submit(long_waits, stack)
            time.sleep(5)
    return {name: job.result() for name, job in jobs.items()}


def round_trips(stack: Stack) -> Figures:
    """The time between two cores changes with where the host puts them, so each pair gives a ratio."""
    command: list[Word] = [stack.program("bench/wait_bench.c"), "request", 0, 30_000]
    ours, plain = (fields(run(*line).stdout)["mean_us"]
                   for line in (stack.mpirun(2) + EXEC + command, stack.mpirun(2) + command))
    return {"us": ours, "ratio": ours / plain}


def main() -> None:
    far = json.loads(run(SOURCE / "tests/rigs/with-hosts.sh", "-d", BUILD, "-d", CONDA, 3, sys.executable, "-B", "-m",
                         "bench.stacks", "far", timeout=900).stdout)
    near = long_waits_of(CHOSEN)
    table("The drop-in on each stack", ["Stack", "CPU %, one node", "CPU %, three nodes", "Round trip, µs", "Ratio"])
    for name, stack in CHOSEN.items():
        [busy] = in_turns(partial(round_trips, stack), rounds=9)
        row(name, near[name], far.get(name, ""), busy["us"], times(busy["ratio"]))


if sys.argv[1:] == ["far"]:
    print(json.dumps(long_waits_of({name: stack for name, stack in CHOSEN.items() if name != "intel-shm"})))
elif __name__ == "__main__":
    main()
