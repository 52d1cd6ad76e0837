"""Lost daemons, lost hosts and cut cables."""

import os
import signal

import pytest
from harness.cluster_chaos import chaos
from harness.processes import BUILD, wait_until


def test_chaos():
    assert chaos(30, seed=1).total() == 30


@pytest.mark.parametrize("victim", [0, 1])
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_members_do_not_notice_a_restart(cluster, served, victim, how):
    home, other, third = served
    boss, worker, server, caller, waiter = cluster.launch(home, other, third, other, other)
    assert [boss("submit q x"), worker("take q"), worker("child q y")] == ["ok", "x", "ok"]
    caller.tell("call calls ping")
    assert server("take calls") == "ping"
    waiter.tell("take q")
    boss.tell("collect q")
    wait_until(lambda: home.activities() == ["COLLECTING", "WORKING", "WORKING", "CALLING", "TAKING"])
    served[victim].end("lulld", how)
    worker.tell("finish x X")
    server.tell("finish ping pong")
    served[victim].start_daemon()
    assert [boss.hear(), waiter.hear(), caller.hear()] == ["X", "y", "pong"]
    assert [server.hear(), server("take calls 0")] == ["ok", "timeout"]


def test_a_named_job_carries_on_after_a_restart_with_nobody_on_its_home(cluster, served):
    boss, worker = cluster.launch(*served[:2], job="j")
    assert [boss("submit q x"), boss("detach")] == ["ok", "ok"]
    served[0].end("lulld")
    served[0].start_daemon()
    assert worker("take q") == "x"


def test_a_task_that_was_lost_on_its_way_is_handed_out_again(cluster, served):
    boss, worker = cluster.launch(*served[:2])
    worker.tell("take q")
    wait_until(lambda: "TAKING" in served[0].activities())
    served[1].cut()
    assert [boss("submit q x"), boss("sync")] == ["ok", "ok"]
    served[1].end("lulld")
    served[1].rejoin()
    served[1].start_daemon()
    assert worker.hear() == "x"


def test_a_short_cut_loses_nothing(cluster, hosts):
    boss, worker = cluster.launch(*hosts[:2])
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]
    hosts[1].cut()
    assert [worker("finish x X"), boss("take q 1.5")] == ["ok", "timeout"]
    hosts[1].rejoin()
    assert boss("collect q") == "X"


def test_a_cut_that_breaks_the_connection_but_ends_in_time_loses_nothing(cluster, hosts):
    cluster.env["LULLD_HOST_TIMEOUT"] = "9"
    boss, worker = cluster.launch(*hosts[:2])
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]
    hosts[1].cut()
    wait_until(lambda: "AWAY" in hosts[0].activities())
    hosts[1].rejoin()
    wait_until(lambda: "WORKING" in hosts[0].activities())
    assert [boss("take q 0"), worker("finish x X"), boss("collect q")] == ["timeout", "ok", "X"]


@pytest.mark.parametrize("silently", [True, False])
def test_the_tasks_of_a_dead_host_run_elsewhere_in_time(cluster, hosts, silently):
    boss, worker = cluster.launch(*hosts[:2])
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]
    if silently:
        hosts[1].cut()
    hosts[1].reboot()
    assert boss("take q 6") == "x#2"


def test_a_host_that_comes_back_late_works_on_and_its_answers_are_dropped(cluster, hosts):
    boss, worker, submitter = cluster.launch(hosts[0], hosts[1], hosts[1])
    assert [boss("submit q x"), worker("take q"), submitter("submit r z"), submitter("sync")] == [
        "ok", "x", "ok", "ok"]
    hosts[1].cut()
    assert [worker("child q never"), worker("finish x late"), boss("take q")] == ["ok", "ok", "x#2"]
    hosts[1].rejoin()
    assert [worker("sync"), boss("finish x X"), boss("collect q"), boss("collect q")] == [
        "ok", "ok", "X", "finished"]
    assert [boss("submit q y"), worker("take q")] == ["ok", "y"]
    # Its results had nowhere to go meanwhile.
    assert submitter("collect r").startswith("error 6: this member was out of reach for too long")


def test_a_lost_home_is_an_error_and_a_folder_resumes_elsewhere(cluster, hosts):
    cluster.env["LULL_RECONNECT_SECONDS"] = "2"
    job = cluster.folder / "job"
    boss, worker = cluster.launch(*hosts[:2], job=job)
    assert [boss("submit q x"), boss("submit q y"), worker("take q"), worker("finish x X"),
            worker("sync")] == ["ok", "ok", "x", "ok", "ok"]
    hosts[0].cut()
    hosts[0].reboot()
    error = worker("sync")
    assert hosts[2].run(BUILD / "bin/lull", "wait", "--job", job, check=False).returncode == 10
    assert error.startswith("error 5") and "cannot reach the job's home, host1" in error
    boss, worker = cluster.launch(hosts[2], hosts[1], job=job)
    assert [boss("submit q x"), boss("submit q y"), worker("take q"), worker("finish y Y"),
            boss("collect q"), boss("collect q")] == ["ok", "ok", "y", "ok", "X", "Y"]


def test_a_relaunch_waits_for_what_a_killed_launch_left(cluster, hosts):
    boss, _ = cluster.launch(*hosts[:2], job="j")
    assert [boss("submit q x"), boss("sync")] == ["ok", "ok"]
    hosts[1].cut()
    hosts[0].end("member")
    hosts[0].end("lulld")
    assert cluster.launch(hosts[0], hosts[2], job="j")[1]("take q") == "x"


def test_a_worker_that_comes_back_after_the_end_hears_of_it(cluster, hosts):
    boss, worker = cluster.launch(*hosts[:2])
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]
    hosts[1].cut()
    assert [boss("take q"), boss("finish x X"), boss("take q"), boss("detach")] == [
        "x#2", "ok", "finished", "ok"]
    hosts[1].rejoin()
    assert [worker("finish x late"), worker("take q"), worker("detach")] == ["ok", "finished", "ok"]
    wait_until(lambda: not hosts[0].ports())


def test_a_comeback_does_not_hide_another_death(cluster, hosts):
    boss, worker, _ = ranks = cluster.launch(hosts[0], hosts[1], hosts[2])
    hosts[1].cut()
    wait_until(lambda: "DIED" in hosts[0].activities())
    hosts[2].end("member")
    wait_until(lambda: hosts[0].activities().count("DIED") == len(ranks) - 1)
    hosts[1].rejoin()
    assert [boss("close q"), worker("take q")][1].startswith("error 10: rank 2 died")


def test_a_call_that_timed_out_unheard_is_not_served_again(cluster, served):
    server, caller = cluster.launch(*served[:2])
    caller.tell("call calls ping 0.3")
    assert server("take calls") == "ping"
    served[1].end("lulld")
    wait_until(lambda: served[0].status()["jobs"][0]["queues"][0]["cancelled"] == "1")
    assert server("finish ping pong") == "ok"
    server.tell("take calls")
    served[1].start_daemon()
    assert [caller.hear(), caller("submit calls next"), server.hear()] == ["timeout", "ok", "next"]


def test_a_guest_elsewhere_does_not_take_over_while_the_home_restarts(cluster, hosts):
    job = cluster.folder / "job"
    boss, worker = cluster.launch(*hosts[:2], job=job)
    [pid] = hosts[0].pids("member")
    os.kill(pid, signal.SIGSTOP)
    hosts[0].end("lulld")
    assert "was launched on another node" in hosts[2].start_member("connect", job).hear()
    os.kill(pid, signal.SIGCONT)
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]
