"""Task farms from the shell, against GNU parallel and xargs."""

import os
import time
from functools import partial

from harness.processes import BUILD, run

from .measure import Figures, in_turns, row, table, times
from .peers import serving

CORES = len(os.sched_getaffinity(0))


def timed(script: str, tasks: int) -> Figures:
    with serving("lull") as (folder, _):
        (folder / "tasks").write_text("".join(f"{number}\n" for number in range(tasks)))
        env = {"LULL_SOCKET": "lull.sock", "PATH": f"{BUILD}/bin:/usr/bin:/bin", "PARALLEL_HOME": str(folder)}
        start = time.perf_counter()
        output = run("sh", "-ec", script, cwd=folder, env=env).stdout
        seconds = time.perf_counter() - start
    assert sorted(map(int, output.split())) == list(range(tasks))
    return {"seconds": seconds}


def main() -> None:
    table(f"`echo` for each task, {CORES} at a time, s",
          ["Tasks", "Lull", "GNU parallel", "Lull's speed", "xargs", "Lull's time"])
    scripts = ["lull submit --job j tasks >&2; lull work --job j echo; lull results --job j",
               f"parallel -j {CORES} --keep-order echo <tasks", f"xargs -P {CORES} -n 1 echo <tasks"]
    for tasks in (100, 1000, 10_000):
        lull, parallel, xargs = (figures["seconds"] for figures in in_turns(
            *(partial(timed, script, tasks) for script in scripts), rounds=3))
        row(str(tasks), lull, parallel, times(parallel / lull), xargs, times(lull / xargs))
