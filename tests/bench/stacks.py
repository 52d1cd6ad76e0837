"""The drop-in on each MPI: the table of docs/drop-in.md. tests/stacks.sh runs this."""

import json
import sys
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


def round_trip(stack: Stack, wrapper: list[Word]) -> Figures:
    return fields(run(*stack.mpirun(2), *wrapper, stack.program("bench/wait_bench.c"), "request", 0, 100_000).stdout)


def main() -> None:
    far = json.loads(run(SOURCE / "tests/rigs/with-hosts.sh", "-d", BUILD, "-d", CONDA, 3, sys.executable, "-B", "-m",
                         "bench.stacks", "far", timeout=900).stdout)
    table("The drop-in on each stack", ["Stack", "CPU %, one node", "CPU %, three nodes", "Round trip, µs", "Ratio"])
    for name, stack in CHOSEN.items():
        ours, plain = in_turns(partial(round_trip, stack, EXEC), partial(round_trip, stack, []), rounds=9)
        row(name, long_waits(stack), far.get(name, ""), ours["mean_us"], times(ours["mean_us"] / plain["mean_us"]))


if sys.argv[1:] == ["far"]:
    print(json.dumps({name: long_waits(stack) for name, stack in CHOSEN.items() if name != "intel-shm"}))
elif __name__ == "__main__":
    main()
