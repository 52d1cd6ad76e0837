"""Jobs that span the hosts of tests/rigs/with-hosts.sh. Needs root."""

import subprocess
import sys
from collections.abc import Sequence
from functools import partial

from harness.cluster import Cluster, Host
from harness.processes import BUILD, SOURCE, Word, costs, fields, run, thread_counters, wait_until

from .drop_in import EXEC, compare, wait_bench
from .measure import Figures, in_turns, row, table, times
from .peers import driver

HOSTS = 16


def cpu_seconds(host: Host, program: str) -> float:
    return sum(cpu for pid in host.pids(program) for cpu, _ in thread_counters(pid).values()) / 1e9


def drive(peer: str, workload: str, count: int, hosts: int, workers: int) -> Figures:
    """The server, or the job's home, is on the first host, with the producer."""
    with Cluster(hosts) as cluster:
        home = cluster.hosts[0]
        for host in cluster.hosts:
            (folder := cluster.folder / host.name).mkdir()
            if peer == "lull":
                host.start(BUILD / "bin/lulld", "--socket", folder / "lull.sock", "--state-dir", "/tmp/state",
                           stderr=subprocess.DEVNULL)
                wait_until((folder / "lull.sock").exists)
        if peer == "redis":
            home.start("redis-server", "--save", "", "--protected-mode", "no")
            wait_until(lambda: home.run("redis-cli", "ping", check=False).returncode == 0)
        server = "lulld" if peer == "lull" else "redis-server"
        before = cpu_seconds(home, server)
        figures = fields(run(driver(peer), workload, count, workers, cwd=cluster.folder, env={
            "LULL_SOCKET": "lull.sock", "BUDGET": "2", "PRODUCER_BATCH": "256", "HOSTS": str(hosts)}).stdout)
        return figures | {"home_us": (cpu_seconds(home, server) - before) * 1e6 / figures["tasks"]}


def against_redis() -> None:
    table("Across three hosts", ["Workload", "Lull", "Redis over TCP", "Ratio", "Target"])
    for title, workload, count, key, target in [
            ("Batches of 256, tasks/s", "farm-pipe", 2_000_000, "per_second", "1.5x"),
            ("One at a time, tasks/s", "farm", 50_000, "per_second", ""),
            ("Calls/s", "call", 10_000, "per_second", "")]:
        ours, theirs = in_turns(*(partial(drive, peer, workload, count, 3, 2) for peer in ("lull", "redis")))
        row(title, ours[key], theirs[key], times(ours[key] / theirs[key]), target)


def growth() -> None:
    table("The home's CPU for each task, µs, with a worker on each other host",
          ["Hosts", "One at a time", "Batches of 256"])
    for hosts in (2, 4, 8, HOSTS):
        single, batched = in_turns(partial(drive, "lull", "farm", 50_000, hosts, hosts - 1),
                                   partial(drive, "lull", "farm-pipe", 2_000_000, hosts, hosts - 1), rounds=3)
        row(hosts, single["home_us"], batched["home_us"])


def idle() -> None:
    table("Idle on two hosts for 20 s", ["Process", "CPU %", "Wake-ups /s"])
    with Cluster(2) as cluster:
        cluster.launch(*cluster.hosts)[1].tell("take q")
        home, other = cluster.hosts
        pids = home.pids("lulld") + other.pids("lulld") + other.pids("member")
        for name, cost in zip(["The home", "A relay", "A rank behind it"], costs(pids, 20)):
            row(name, cost.cpu_percent, cost.wakeups_per_second)


def on_own_cores(arguments: Sequence[Word], wrapper: Sequence[Word]) -> Figures:
    """The hosts share this machine's cores, and real ones would not."""
    return wait_bench(2, arguments, ["sh", "-c", 'exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@"', "sh", *wrapper])


def drop_in() -> None:
    table("The drop-in across two hosts: MPI_Recv for 10 s", ["Daemons", "Round trip, µs", "CPU %", "Wake-ups /s"])
    with Cluster(2) as cluster:
        for daemons in ("none", "on both"):
            for host in cluster.hosts if daemons != "none" else []:
                host.start_daemon()
            figures = wait_bench(2, ["request", 10_000_000, 3], EXEC)
            row(daemons, figures["p50_us"], figures["server_cpu_pct"], figures["server_wakeups_per_s"])
        table("Busy traffic between them", ["Workload", "With it", "Without", "Ratio", "Target"])
        for title, key, arguments in [("8-byte round trip, µs", "p50_us", ["request", 0, 50_000]),
                                      ("1 MiB round trip, µs", "p50_us", ["request", 0, 1000, 1 << 20]),
                                      ("Stencil of 100 µs steps, steps/s", "per_second", ["stencil", 100, 5000])]:
            compare(title, key, "within 3%", partial(on_own_cores, arguments))


def main() -> None:
    subprocess.run([SOURCE / "tests/rigs/with-hosts.sh", "-d", BUILD, str(HOSTS), sys.executable, "-B", "-m",
                    "bench.hosts"], check=True)


if __name__ == "__main__":
    against_redis()
    growth()
    idle()
    drop_in()
