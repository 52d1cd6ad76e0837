"""lull top, wait's bar, trace and Prometheus, with tmux as the terminal."""

import contextlib
import json
import re
import shlex

import pytest
from harness.processes import BUILD, mpirun, run, started, wait_until

LULL = BUILD / "bin/lull"


@contextlib.contextmanager
def terminal(broker, columns, rows, *words):
    tmux = ["tmux", "-u", "-S", broker.socket.with_name("tmux"), "-f", "/dev/null"]
    command = shlex.join(map(str, [LULL, *words]))
    run(*tmux, "new-session", "-d", "-x", columns, "-y", rows, f"{command}; echo exit $?; read _",
        env=broker.env | {"LC_ALL": "C.UTF-8"})

    def shows(pattern, *action):
        if action:
            run(*tmux, *action)
        return wait_until(lambda: re.search(pattern, run(*tmux, "capture-pane", "-p").stdout, re.S))

    try:
        yield shows
    finally:
        run(*tmux, "kill-server")


def test_top_follows_a_job_and_the_terminal(broker):
    with terminal(broker, 100, 20, "top") as shows:
        shows("0 jobs")
        boss, worker = broker.member("create", "sweep"), broker.member("connect", "sweep")
        assert [boss("fill q 4"), worker("work q 2"), worker("take q 9")[0]] == ["ok", "ok", "x"]
        boss.tell("take other")
        shows(r'Job "sweep".*q █+·+  50%  2/4  .* left  [\d.]+/s\n.*rank 0   asleep.*guest 2  busy.*running 1 task')
        broker.restart()
        assert worker("finish " + "x" * 64 + " done") == "ok"
        shows(r"\n  q █+·+  75%  3/4", "resize-window", "-x", 30)
        shows(r"\Aexit 0", "send-keys", "q")


def test_top_marks_each_of_many_ranks(broker):
    run(LULL, "submit", "--job", "j", stdin="600\n" * 150, env=broker.env)
    with (started(LULL, "work", "--job", "j", "-j", 200, "sleep", env=broker.env),
          terminal(broker, 60, 12, "top", "--job", "j") as shows):
        def marks():  # a capture may come in the middle of a drawing
            rows = shows("● 150 busy  ○ 50 asleep  · 1 left\n(.*)")[1]
            return rows.count("●"), rows.count("○")

        wait_until(lambda: marks() == (150, 50))


def test_wait_shows_a_bar(broker):
    boss = broker.member("create", "j")
    assert [boss("submit q a"), boss("submit q b"), boss("take q"), boss("finish a A")] == ["ok", "ok", "a", "ok"]
    with terminal(broker, 60, 8, "wait", "--job", "j") as shows:
        shows(r"\A█+·+  50%  1/2")
        assert [boss("take q"), boss("fail b why"), boss("detach")] == ["b", "ok", "ok"]
        shows(r"\A█+▒+ 100%  2/2  1 failed\n1 of 2 tasks succeeded.*exit 1")


def test_results_do_not_steer_a_terminal(broker):
    run(LULL, "submit", "--job", "j", stdin="\x1b[2Jred", env=broker.env)
    run(LULL, "work", "--job", "j", "echo", env=broker.env)
    with terminal(broker, 60, 8, "results", "--job", "j") as shows:
        shows(r"\\x1b\[2Jred\nexit 0")


def test_python_gets_a_status_only_on_change(broker, stubs):
    grpc = pytest.importorskip("grpc")
    from lull.v1 import broker_pb2_grpc, status_pb2
    member = broker.member("create")
    with grpc.insecure_channel(f"unix:{broker.socket}") as channel:
        stub = broker_pb2_grpc.BrokerStub(channel)
        stream = stub.Follow(status_pb2.StatusRequest())
        assert next(stream).jobs[0].total.waiting == 0
        assert [member("sync"), member("submit q x")] == ["ok", "ok"]
        assert next(stream).jobs[0].total.waiting == 1
        quiet = stub.Follow(status_pb2.StatusRequest(), timeout=2)
        next(quiet)
        assert member("sync") == "ok"
        with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
            next(quiet)


def test_prometheus(broker):
    boss = broker.member("create", 'a"b\\c')
    assert [boss('submit é"\\ x'), boss("sync")] == ["ok", "ok"]
    with started(*mpirun(2), LULL, "exec", BUILD / "tests/programs/far_waits", env=broker.env):
        wait_until(lambda: "WAITING_IN_MPI" in broker.activities())
        metrics = broker.lull("status", "--prometheus").stdout
    run("promtool", "check", "metrics", stdin=metrics)
    assert re.search(r'lull_tasks{job_id="\w+",job_name="a\\"b\\\\c",uid="\d+",queue="é\\"\\\\",state="waiting"} 1\n',
                     metrics)
    assert 'activity="waiting_in_mpi"} 1\n' in metrics


def test_trace(broker):
    boss, worker = broker.member("create", "j"), broker.member("connect", "j")
    assert [boss("submit q a"), boss("submit q b"), boss("take q"), boss("take q"), boss("child q c")[:7],
            boss("fail b why"), boss("child q c"), boss("finish a A"), worker("take q")] == [
        "ok", "ok", "a", "b", "error 3", "ok", "ok", "ok", "c"]
    worker.kill()
    assert [boss("take q"), boss("submit t y"), boss("sync")] == ["c#2", "ok", "ok"]
    broker.restart()
    assert [boss("finish c C"), boss("fill r 5"), boss("close r"), boss("drain r"),
            boss("submit s z"), boss("take s")][-1] == "z"
    events = json.loads(broker.lull("trace", "--job", "j").stdout)["traceEvents"]
    names = {event["tid"]: event["args"]["name"].split(" on ")[0]
             for event in events if event["name"] == "thread_name"}
    slices = sorted((event for event in events if event["ph"] == "X"), key=lambda event: event["ts"])
    assert [(names[event["tid"]], event["name"], event["args"]["outcome"]) for event in slices] == [
        ("rank 0", "q 0", "done"), ("rank 0", "q 1", "failed"), ("guest 2", "q child of 0", "returned"),
        ("rank 0", "q child of 0", "done"), ("rank 0", "r 0-4", "done"), ("rank 0", "s 0", "running")]
    assert slices[0]["tid"] != slices[1]["tid"]  # which overlap
