"""A member that misuses its lane harms only itself."""

import mmap
import os
import queue
import random
import signal
import socket
import struct
from pathlib import Path

import grpc
import pytest
from harness.processes import costs, wait_until

REQUESTS_WRITTEN, REQUESTS_BYTES = 256, 512  # offsets in LaneMemory


def has_lane(member):
    return "lull-lane" in Path(f"/proc/{member.process.pid}/maps").read_text()


@pytest.mark.parametrize("transport", ["lane", "grpc"])
def test_a_busy_member_moves_to_a_lane_unless_told_not_to(broker, transport):
    broker.env["LULL_TRANSPORT"] = transport
    member = broker.member("create")
    for _ in range(2):
        assert not has_lane(member)
        assert {member("sync") for _ in range(40)} == {"ok"}
        assert has_lane(member) == (transport == "lane")
        broker.restart()
        assert member("sync") == "ok"


@pytest.fixture
def rogue(broker, stubs):
    """A guest of job j that holds the boss's task, and gives us its lane's memory."""
    from lull.v1 import broker_pb2_grpc, member_pb2

    boss = broker.member("create", "j")
    boss("submit q x")
    outgoing = queue.Queue()
    outgoing.put(member_pb2.Request(join={"job": "j", "guest": True, "nonce": 7}, take={"queues": ["q"]}))
    with grpc.insecure_channel(f"unix:{broker.socket}") as channel, socket.socket(socket.AF_UNIX) as side:
        replies = broker_pb2_grpc.BrokerStub(channel).Attach(iter(outgoing.get, None))
        assert next(replies).tasks.payloads.data == b"x"
        side.connect(str(broker.socket))
        side.sendall(b"LULLANE1" + struct.pack("Q", 7))
        [file], [doorbell] = (socket.recv_fds(side, 1, 1)[1] for _ in range(2))

        def write(data, count=None):
            with mmap.mmap(file, 0) as memory:
                memory[REQUESTS_BYTES:REQUESTS_BYTES + len(data)] = data
                struct.pack_into("I", memory, REQUESTS_WRITTEN, count or len(data))
            os.eventfd_write(doorbell, 1)

        with pytest.raises(PermissionError):
            os.ftruncate(file, 0)
        yield boss, replies, write
        outgoing.put(None)


@pytest.mark.parametrize("data, count", [
    (b"", 1 << 30), (struct.pack("I", 1 << 31), None), (struct.pack("I", 3) + b"\xff" * 3, None),
    (random.Random(1).randbytes(5000), None)], ids=["count", "size", "no request", "noise"])
def test_scribbling_ends_the_member_and_frees_its_task(rogue, data, count):
    boss, replies, write = rogue
    write(data, count)
    assert "the lane" in next(replies).message
    assert boss("take q") == "x#2"


def test_dying_in_mid_write(rogue):
    boss, replies, write = rogue
    write(struct.pack("I", 1000) + b"half")
    assert boss("sync") == "ok"
    replies.cancel()
    assert boss("take q") == "x#2"


def test_not_reading(rogue, broker):
    from lull.v1 import member_pb2

    boss, _, write = rogue
    boss("fill q 200000"), boss("sync")
    take = member_pb2.Request(take={"queues": ["q"], "most": 10000}).SerializeToString()
    write((struct.pack("I", len(take)) + take) * 100)
    wait_until(lambda: int(broker.status()["jobs"][0]["queues"][0]["running"]) > 10000)
    assert boss("take q") == "x" * 64


def on_lane(member):
    assert {member("sync") for _ in range(40)} == {"ok"} and has_lane(member)
    return member


def test_the_daemon_dies_again_and_again_under_a_member_that_is_writing(broker):
    broker.env["LULL_TRANSPORT"] = "lane"
    member = broker.member("create")
    for _ in range(3):
        on_lane(member)
        broker.process.send_signal(signal.SIGSTOP)
        member.tell("fill q 40000")  # more than the ring holds
        wait_until(lambda: costs([member.process.pid], 0.05)[0].cpu_percent < 5)
        broker.restart()
        assert member.hear() == "ok"
    assert member("sync") == "ok"
    assert broker.status()["jobs"][0]["queues"][0]["waiting"] == "120000"


def test_a_finish_in_the_lane_counts_though_its_worker_dies_first(broker):
    broker.env["LULL_TRANSPORT"] = "lane"
    boss, worker = broker.member("create", "j"), on_lane(broker.member("connect", "j"))
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]
    broker.process.send_signal(signal.SIGSTOP)
    assert worker("finish x X") == "ok"
    worker.kill()
    broker.process.send_signal(signal.SIGCONT)
    assert boss("collect q") == "X"
