import socket

import pytest
from harness.processes import as_user, run, wait_until


def test_a_second_daemon_is_refused_and_harms_nothing(broker):
    member = broker.member("create")
    second = run(*broker.command, check=False)
    assert second.returncode == 7 and "another broker is listening" in second.stderr
    assert member("sync") == "ok"


def test_a_stale_socket_is_explained_and_replaced(broker):
    broker.kill()
    assert "the socket is stale" in broker.lull("status").stderr
    broker.start()


def test_a_clean_stop_removes_the_socket(broker):
    broker.member("create").tell("call q x")
    broker.process.terminate()
    assert broker.process.wait() == 0 and not broker.socket.exists()
    broker.start()


def test_a_clean_stop_amid_requests(broker):
    for _ in range(60):
        members = [broker.member("create") for _ in range(3)]
        for member in members:
            member.tell("churn q 100000")
        broker.process.terminate()
        assert broker.process.wait() == 0
        for member in members:
            member.process.kill()
        broker.start()


@pytest.mark.parametrize("name, words", [
    ("x" * 120, "too long"), ("file", "is not a socket"), ("none/x", "No such file")])
def test_a_bad_socket_path_is_explained(prefix, folder, name, words):
    (folder / "file").write_text("precious")
    done = run(prefix / "bin/lulld", "--socket", folder / name, "--state-dir", folder, check=False)
    assert done.returncode != 0 and words in done.stderr
    assert (folder / "file").read_text() == "precious"


@pytest.mark.parametrize("garbage", [
    b"", b"GET / HTTP/1.1\r\n\r\n", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\xff" * 999])
def test_garbage_harms_nobody(broker, garbage):
    member = broker.member("create")
    with socket.socket(socket.AF_UNIX) as raw:
        raw.connect(str(broker.socket))
        raw.sendall(garbage)
        assert [member("submit q x"), member("take q")] == ["ok", "x"]


@pytest.mark.parametrize("forks", [False, True])
def test_a_killed_workers_task_goes_back(broker, forks):
    boss, worker = broker.member("create", "j"), broker.member("connect", "j")
    boss("submit q x")
    assert worker("take q") == "x"
    if forks:
        worker("fork")
    worker.kill()
    assert boss("take q") == "x#2"


def test_256_members_connecting_at_once_all_get_in(broker):
    broker.member("create", "j")
    guests = [broker.start_member("connect", "j") for _ in range(256)]
    assert [guest.hear() for guest in guests] == ["joined"] * 256
    assert len(broker.activities()) == 257


def test_users_are_apart(broker, root):
    ann, bob = as_user(4001), as_user(4002)
    broker.member("create", "j", user=ann)("submit secret x")
    assert "no job named" in broker.start_member("connect", "j", user=bob).hear()
    assert broker.status(user=bob)["jobs"] == []
    assert broker.member("create", "j", user=bob)("take secret") == "finished"
    assert [job["uid"] for job in broker.status(user=ann)["jobs"]] == [4001]
    assert [job["uid"] for job in broker.status()["jobs"]] == [4001, 4002]


def test_status_shows_queues_members_and_failures(broker):
    boss, worker, idler = broker.member("create", "j"), *(broker.member("connect", "j") for _ in "12")
    for task in "abcd":
        boss(f"submit cases {task}")
    for command in ["take cases", "finish a A", "take cases", "fail b bad\x1b[2J", "take cases"]:
        worker(command)
    idler.tell("take other")
    wait_until(lambda: broker.activities() == ["ELSEWHERE", "WORKING", "TAKING"])

    status = broker.status()
    queue = status["jobs"][0]["queues"][0]
    assert [int(queue[key]) for key in ("waiting", "running", "done", "failed")] == [1, 1, 1, 1]
    assert status["daemon"]["pid"] == broker.process.pid and int(status["daemon"]["wakeups"]) > 0
    text = broker.lull("status").stdout
    for words in ['Job "j"', 'task 1 in "cases" failed: bad\\x1b[2J', "running 1 task",
                  "waiting for a task from other"]:
        assert words in text
    assert broker.lull("status", "--job", "k").returncode == 6


def test_servers_share_the_load_and_a_caller_learns_of_a_death(broker):
    first, second = broker.member("create", "j"), broker.member("connect", "j")
    first("keep_open q")
    callers = [broker.member("connect", "j") for _ in range(2)]
    for caller, server, request in zip(callers, (first, second), "ab"):
        caller.tell(f"call q {request}")
        assert server("take q") == request
    second.kill()
    assert callers[1].hear() == "failed: its server, guest 2, died before answering"
    first("finish a A")
    assert callers[0].hear() == "A"


def test_a_burst_arrives_though_its_program_exits_without_detaching(broker):
    boss, guest = broker.member("create", "j"), broker.member("connect", "j")
    guest("exit_after q 100")
    assert guest.process.wait() == 0 and boss("sync") == "ok"
    assert broker.status()["jobs"][0]["queues"][0]["waiting"] == "100"


def test_results_are_forgotten_without_a_further_collect(broker):
    member = broker.member("create")
    for command in ["submit q x", "take q", f"finish x {'r' * 100_000}", "collect q", "sync"]:
        member(command)
    assert int(broker.status()["jobs"][0]["memory_bytes"]) < 10_000


def test_guests_that_left_tasks_behind_are_forgotten(broker):
    boss = broker.member("create", "j")
    sizes = set()
    for _ in range(3):
        guest = broker.member("connect", "j")
        guest("submit q x")
        guest.leave()
        assert [boss("take q"), boss("finish x X"), boss("sync")] == ["x", "ok", "ok"]
        sizes.add(broker.status()["jobs"][0]["memory_bytes"])
    assert len(sizes) == 1


def test_tasks_that_nobody_took_are_mentioned(broker, prefix):
    done = run(prefix / "tests/programs/member", "create", stdin="submit q x\ntake Q\n", env=broker.env)
    assert done.stderr == 'lull: the job has ended, but 1 task in "q" never ran\n'


@pytest.mark.parametrize("last", ["submit q x", "exit_after q 1"])
def test_a_refusal_that_no_call_returns_fails_the_process(broker, prefix, last):
    done = run(prefix / "tests/programs/member", "create", stdin=f"take q\n{last}\n", env=broker.env, check=False)
    assert done.returncode == 8 and done.stderr.count('lull: queue "q" has finished') == 1


def test_a_refusal_that_the_program_has_had_is_its_own_business(broker, prefix):
    done = run(prefix / "tests/programs/member", "create", stdin="take q\nsubmit q x\nsync\n", env=broker.env)
    assert "error 8" in done.stdout and done.stderr == ""


def test_a_misspelt_collect_fails_the_process(broker, prefix):
    done = run(prefix / "tests/programs/member", "create", env=broker.env, check=False,
               stdin="submit rows x\ntake rows\nfinish x X\ncollect row\n")
    assert done.returncode == 3 and 'never collected 1 result in "rows", but collected from "row"' in done.stderr


def test_a_stop_is_no_failure_and_keeps_the_finders_answer(broker):
    member = broker.member("create", "j")
    for command in ["submit q x", "submit q y", "take q", "stop q", "finish x X"]:
        member(command)
    assert [member("collect q"), member("collect q")] == ["failed: its queue was stopped", "X"]
    member.leave()
    waited, results = broker.lull("wait", "--job", "j"), broker.lull("results", "--job", "j")
    assert (waited.returncode, waited.stdout) == (0, "1 of 2 tasks succeeded, 1 cancelled.\n")
    assert (results.returncode, results.stdout) == (0, "X")
