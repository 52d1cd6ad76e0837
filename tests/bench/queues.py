"""Lull against other brokers."""

from functools import partial

from .measure import in_turns, row, table, times
from .peers import drive


def farm(title: str, peer: str, workload: str, count: int, target: str, **settings: str) -> None:
    ours, theirs = in_turns(*(partial(drive, name, workload, count, 2, PRODUCER_BATCH="256", **settings)
                              for name in ("lull", peer)))
    row(title, ours["per_second"], peer, theirs["per_second"],
        times(ours["per_second"] / theirs["per_second"]), target)


def main() -> None:
    table("Tasks a second", ["Workload", "Lull", "Peer", "Its rate", "Ratio", "Target"])
    farm("gRPC only, batches of 256", "redis", "farm-pipe", 2_000_000, "1x", LULL_TRANSPORT="grpc")
    farm("gRPC only, one at a time", "beanstalkd", "farm", 30_000, "1x", LULL_TRANSPORT="grpc")
