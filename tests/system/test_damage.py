"""A journal that has lost anything says so, and what is intact can still be used."""

import contextlib
import queue
import sqlite3

import grpc
import pytest
from harness.processes import run, wait_until

TASKS = [str(number) for number in range(40)]
STORAGE = 13


def submit(broker, *options):
    return run(broker.prefix / "bin/lull", "submit", "--job", "j", *options, stdin="\n".join(TASKS),
               env=broker.env, check=False)


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


def beside(path, suffix):
    return path.with_name(path.name + suffix)


@pytest.fixture
def worker(broker):
    """It has confirmed each result of job j, in a commit of its own."""
    submit(broker)
    member = broker.member("connect", "j")
    for task in TASKS:
        assert [member("take tasks"), member(f"finish {task} <{task}>"), member("sync")] == [task, "ok", "ok"]
    return member


@pytest.fixture
def killed(broker, worker):
    """The journal as a kill leaves it."""
    broker.kill()
    worker.kill()
    [path] = broker.state.rglob("*.db")
    return path


@pytest.fixture
def closed(broker, worker):
    worker.leave()
    [path] = broker.state.rglob("*.db")
    wait_until(lambda: list(path.parent.iterdir()) == [path])
    return path


def intact_results(broker):
    """Every command that reads must fail, and change nothing."""
    before = {path: path.read_bytes() for path in broker.state.rglob("*.db*") if path.stat().st_size > 0}
    done = broker.lull("results", "--job", "j")
    assert done.returncode == STORAGE and "is damaged" in done.stderr, done.stderr
    assert all(path.read_bytes() == content for path, content in before.items())
    found = done.stdout.replace("<", "").replace(">", " ").split()
    assert found == [task for task in TASKS if task in found]
    return found


def check_it_runs_again(broker, tasks_to_run):
    assert "is damaged" in (refused := submit(broker)).stderr and refused.returncode == STORAGE
    assert broker.lull("results", "--job", "j").returncode != 0
    assert submit(broker).returncode == 0
    assert f"ran {tasks_to_run} task" in broker.lull("work", "--job", "j", "printf", "<%s>").stderr
    done = broker.lull("results", "--job", "j")
    assert (done.returncode, done.stdout) == (0, "".join(f"<{task}>" for task in TASKS))


@pytest.mark.parametrize("spoil", [
    lambda wal: flip(wal, wal.stat().st_size // 2), lambda wal: cut(wal, wal.stat().st_size // 2),
    lambda wal: flip(wal, 20), lambda wal: wal.unlink(),
    lambda wal: [path.unlink() for path in wal.parent.glob("*.db-*")]])
def test_lost_commits_are_said_and_the_job_resumes_from_the_rest(broker, killed, spoil):
    spoil(beside(killed, "-wal"))
    broker.start()
    intact = intact_results(broker)
    assert len(intact) < len(TASKS)
    for command in (["wait"], ["status"], ["trace"], ["retry"], ["work", "true"]):
        assert broker.lull(command[0], "--job", "j", *command[1:]).returncode == STORAGE, command
    assert submit(broker, "--append").returncode == broker.lull("jobs").returncode == STORAGE
    check_it_runs_again(broker, len(TASKS) - len(intact))


@pytest.mark.parametrize("spoil, least", [
    (lambda path: sql(path, "DELETE FROM kept WHERE number > 30"), 25),
    (lambda path: sql(path, "DELETE FROM kept WHERE number = 20"), 39),
    (lambda path: sql(path, "DELETE FROM log WHERE number > 10"), 40),
    (lambda path: sql(path, "DELETE FROM log WHERE number = 2"), 40),
    (lambda path: sql(path, "UPDATE kept SET records = records || 'x' WHERE number = 20"), 39),
    (lambda path: cut(path, path.stat().st_size - 16384), 40),
    (lambda path: cut(path, 0), 0)])
def test_lost_rows_are_said_and_the_rest_can_be_read(broker, closed, spoil, least):
    spoil(closed)
    assert len(intact_results(broker)) >= least
    check_it_runs_again(broker, len(TASKS))
    assert beside(closed, ".set-aside-1").exists()


def test_a_journal_that_was_set_aside_is_read_from_a_folder(broker, closed, folder, no_broker):
    sql(closed, "DELETE FROM kept WHERE number = 20")
    assert "copied to job.db in a folder" in submit(broker).stderr
    (folder / "rescue").mkdir()
    beside(closed, ".set-aside-1").rename(folder / "rescue/job.db")
    done = run(broker.prefix / "bin/lull", "results", "--job", folder / "rescue", check=False,
               env=no_broker | {"LULLD_LINGER": "0.5"})
    assert (done.returncode, done.stdout.count("<")) == (STORAGE, len(TASKS) - 1)


def test_a_reader_of_0_1_is_refused(broker, closed, stubs):
    """It would not see the damage in the status."""
    from lull.v1 import broker_pb2_grpc, member_pb2

    cut(closed, 20_000)
    with grpc.insecure_channel(f"unix:{broker.socket}") as channel:
        hold = queue.Queue()
        hold.put(member_pb2.Request(join={"job": "j", "inspect": True}))
        assert next(broker_pb2_grpc.BrokerStub(channel).Attach(iter(hold.get, None))).code == STORAGE
        hold.put(None)


def test_a_daemon_that_is_stopped_leaves_one_whole_file(broker, worker):
    broker.process.terminate()
    broker.process.wait()
    assert [path.suffix for path in broker.state.rglob("*.db*")] == [".db"]
    broker.start()
    assert worker("sync") == "ok"


def test_a_member_that_returns_to_a_damaged_journal_is_told(broker, worker):
    broker.kill()
    [wal] = broker.state.rglob("*-wal")
    cut(wal, wal.stat().st_size // 2)
    broker.start()
    assert worker("sync").startswith("error 13: journal")


def test_so_is_one_of_an_unnamed_job(broker):
    member = broker.member("create")
    assert [member("submit q x"), member("sync")] == ["ok", "ok"]
    broker.kill()
    cut(*broker.state.rglob("*.db"), 0)
    broker.start()
    assert (answer := member("sync")).startswith("error 13") and "damaged" in answer


def test_a_kill_alone_is_no_damage(broker, killed):
    broker.start()
    assert broker.lull("results", "--job", "j").stdout.count("<") == len(TASKS)


def test_a_journal_of_a_later_format_is_left_alone(broker, closed):
    sql(closed, "PRAGMA user_version = 3")
    content = closed.read_bytes()
    for done in (broker.lull("results", "--job", "j"), broker.lull("jobs"), submit(broker), submit(broker)):
        assert done.returncode == STORAGE and "has format 3" in done.stderr
    assert closed.read_bytes() == content
    assert broker.lull("remove", "j").returncode == 0 and not list(closed.parent.iterdir())
