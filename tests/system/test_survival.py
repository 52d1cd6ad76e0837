"""Deaths of workers and of the daemon, in the middle of a job."""

import os
import signal

import pytest
from harness.broker import Broker, Member
from harness.chaos import chaos, check
from harness.processes import BUILD, mpirun, run, started, status, wait_until

FARM = BUILD / "tests/programs/mortal_farm"


def test_chaos(folder):
    with Broker(folder) as broker:
        assert chaos(broker, 60, seed=1).total() == 60


def test_the_chaos_checker_notices():
    right = ["launched", "0 1 4", "count 1"]
    check(right, 1, 0)
    for wrong in (right[::2], right + ["0 1 4"], ["launched", "0 1 5", "count 1"]):
        with pytest.raises(AssertionError):
            check(wrong, 1, 0)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_members_do_not_notice_a_restart(broker, stop):
    boss = broker.member("create", "j")
    worker, server, caller, waiter = (broker.member("connect", "j") for _ in range(4))
    assert [boss("submit q x"), worker("take q"), worker("child q y")] == ["ok", "x", "ok"]
    caller.tell("call calls ping")
    assert server("take calls") == "ping"
    waiter.tell("take q")
    boss.tell("collect q")
    wait_until(lambda: broker.activities() == ["COLLECTING", "WORKING", "WORKING", "CALLING", "TAKING"])
    broker.process.send_signal(stop)
    broker.process.wait()
    worker.tell("finish x X")
    server.tell("finish ping pong")
    broker.start()
    assert [boss.hear(), waiter.hear(), caller.hear()] == ["X", "y", "pong"]


def test_a_computing_member_sends_again_by_itself_and_keeps_its_task(broker):
    boss, worker = broker.member("create", "j"), broker.member("connect", "j")
    assert [boss("submit q held"), boss("take q")] == ["ok", "held"]
    broker.process.send_signal(signal.SIGSTOP)
    assert boss("submit q unread") == "ok"
    broker.restart()
    assert [worker("take q"), worker("take q 0")] == ["unread", "timeout"]


def test_a_stopped_member_delays_a_restart_only_briefly(broker):
    boss, worker = broker.member("create", "j"), broker.member("connect", "j")
    assert [boss("submit q x"), boss("sync"), worker("take q")] == ["ok", "ok", "x"]
    worker.process.send_signal(signal.SIGSTOP)
    broker.restart()
    assert boss("take q") == "x"
    worker.process.send_signal(signal.SIGCONT)
    assert [worker("finish x late"), worker("sync"), boss("finish x X")] == ["ok"] * 3
    assert [boss("collect q"), boss("collect q")] == ["X", "finished"]


@pytest.mark.parametrize("wait", ["take q 0.1", "call r ping 0.1"])
@pytest.mark.parametrize("stop", [signal.SIGSTOP, signal.SIGKILL])
def test_a_timed_wait_ends_without_its_broker(broker, stop, wait):
    boss, worker = broker.member("create", "j"), broker.member("connect", "j")
    assert [worker("churn warm-up 30000"), boss("keep_open q")] == ["ok", "ok"]
    broker.process.send_signal(stop)
    assert [boss("submit q x"), worker(wait), worker(wait)] == ["ok", "timeout", "timeout"]
    broker.restart() if stop == signal.SIGKILL else broker.process.send_signal(signal.SIGCONT)
    assert [boss("take q"), worker("sync"), boss("take r 0")] == ["x", "ok", "timeout"]


def test_clients_start_a_private_broker_again(prefix, no_broker):
    with started(prefix / "tests/programs/member", "create", env=no_broker) as process:
        member = Member(process)
        assert [member.hear(), member("submit q x")] == ["joined", "ok"]
        os.kill(status(no_broker)["daemon"]["pid"], signal.SIGKILL)
        assert member("take q") == "x"


def test_a_broker_that_stays_away_is_an_error(broker):
    broker.env["LULL_RECONNECT_SECONDS"] = "2"
    member = broker.member("create")
    broker.kill()
    assert member("sync").startswith("error 5: lost the broker, and none came back in 2 s")
    broker.start()


def test_an_unnamed_job_whose_members_died_meanwhile_is_cleaned_up(broker):
    member = broker.member("create")
    broker.kill()
    member.kill()
    assert list(broker.state.rglob("*.db"))
    broker.start()
    wait_until(lambda: not list(broker.state.rglob("*.db*")))


def test_a_task_that_keeps_killing_fails_and_the_job_goes_on(broker):
    # Open MPI's own last barrier sometimes waits for the dead for ever.
    recovery = ["--enable-recovery", "--mca", "async_mpi_finalize", 1]
    output = run(*mpirun(5, *recovery), FARM, "-", 10, 4, env=broker.env).stdout
    assert "task 4: 3 workers died while running it" in output and "sum 41\n" in output


def test_survivors_go_on_under_mpich(broker):
    done = run(*mpirun(3, "-disable-auto-cleanup", mpi="mpich"), "sh", "-c",
               f"trap : USR1; {FARM}_mpich - 10 once:4; exit 0",
               env=broker.env | {"SKIP_FINALIZE": "1"}, check=False)
    assert "sum 45\n" in done.stdout
