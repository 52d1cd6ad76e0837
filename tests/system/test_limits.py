"""What one user may take of the daemon."""

import signal

import pytest
from harness.broker import Broker
from harness.processes import as_user, resident_mb, run, wait_until


@pytest.fixture
def small(folder, prefix):
    with Broker(folder, "--shared", "--max-user-memory=20MB", "--max-user-jobs=2", "--max-user-disk=200MB",
                "--max-user-connections=3", prefix=prefix) as broker:
        yield broker


def test_a_submitter_that_nothing_drains_gets_an_error(small):
    member = small.member("create")
    member("fill q 600000")
    assert "error 12: your jobs hold more than the limit of 20 MiB" in member("sync")


def test_a_submitter_is_slowed_while_workers_drain(small):
    boss, worker = small.member("create", "j"), small.member("connect", "j")
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]
    boss.tell("fill q 300000")
    wait_until(lambda: "PACED" in small.activities())
    worker("finish x X")
    worker.tell("drain q")
    assert [boss.hear(), boss("close q"), worker.hear()] == ["ok"] * 3


def test_the_disk_limit_counts_stored_jobs(folder, prefix):
    with Broker(folder, "--max-user-disk=1MB", prefix=prefix) as broker:
        first = broker.member("create", "j")
        first("fill q 20000")
        first.leave()
        second = broker.member("create", "k")
        second("submit q x")
        assert "over the limit of 1 MiB; `lull remove`" in second("sync")


def test_jobs_and_connections_are_counted_for_each_user(small, root):
    ann, bob = as_user(4001), as_user(4002)
    small.member("create", "j", user=ann), small.member("create", user=ann)
    assert "you have 2 jobs" in small.start_member("create", user=ann).hear()
    small.member("connect", "j", user=ann)
    assert "you have 3 connections" in small.start_member("connect", "j", user=ann).hear()
    assert small.lull("remove", "j", user=bob).returncode == 6
    assert small.lull("jobs", user=bob).stdout == "No named jobs.\n"
    assert small.member("create", "j", user=bob)("sync") == "ok"


def test_a_flood_or_a_stopped_process_holds_up_no_other_user(broker, root):
    flooder = broker.member("create", user=as_user(4001))
    flooder.tell("fill q 3000000")
    other = broker.member("create", user=as_user(4002))
    for task in "abc":
        assert [other(f"submit q {task}"), other("take q"), other(f"finish {task} X")] == ["ok", task, "ok"]
        flooder.process.send_signal(signal.SIGSTOP)
    assert other("collect q") == "X"


def test_another_user_cannot_use_a_ticket(broker, root, stubs):
    broker.member("create", user=as_user(4001))
    job = int(broker.status()["jobs"][0]["id"], 16)
    script = f"""if True:
        import grpc
        from lull.v1 import broker_pb2_grpc, member_pb2
        stub = broker_pb2_grpc.BrokerStub(grpc.insecure_channel("unix:{broker.socket}"))
        ticket = dict(job={job}, member=1)
        for request in dict(join=dict(clone=dict(of=ticket, number=1))), dict(ticket=ticket):
            print(stub.Exchange(member_pb2.Request(**request)).code)"""
    for uid, codes in [(4002, ["6", "6"]), (4001, ["0", "6"])]:
        assert run(*as_user(uid), "/usr/bin/python3", "-B", "-c", script, cwd=stubs).stdout.split() == codes


def test_disk_and_memory_follow_live_data_with_one_task_stuck(broker):
    member = broker.member("create")
    assert [member("submit stuck x"), member("take stuck")] == ["ok", "x"]
    assert member("churn q 2000000") == "ok"  # 128 MB
    assert sum(path.stat().st_size for path in broker.state.rglob("*.db*")) < 70e6
    assert resident_mb(broker.process.pid) < 80
