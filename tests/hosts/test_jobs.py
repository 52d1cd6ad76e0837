"""One job on several hosts, as its user sees it."""

import os
import signal

import pytest
from harness.processes import BUILD, as_user, costs, mpirun, started, wait_until

LULL = BUILD / "bin/lull"


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_status_on_any_node_shows_all_ranks(cluster, hosts, mpi):
    hosts[1].start_daemon()  # the others get private ones
    program = BUILD / "tests/programs" / ("attach_cases" + "_mpich" * (mpi == "mpich"))
    with started(*mpirun(4, mpi=mpi), program, "idle"):
        for host in hosts:
            wait_until(lambda: host.activities() == ["ELSEWHERE", "LEFT", "TAKING", "TAKING"])
            [job] = host.status()["jobs"]
            assert [(member["rank"], member["host"]) for member in job["members"]] == [
                (0, "host1"), (1, "host2"), (2, "host3"), (3, "host1")]
        assert "with its home on host1\n" in hosts[2].run(LULL, "status").stdout


def test_our_threads_never_wake_while_members_wait(cluster, hosts):
    for member in cluster.launch(*hosts)[1:]:
        member.tell("take q")
    pids = [pid for host in hosts for name in ("lulld", "member") for pid in host.pids(name)]
    assert len(pids) == 6
    wait_until(lambda: not [name for cost in costs(pids, 2) for name in cost.woken_threads
                            if name.startswith(("lull", "member"))], 10)


def test_a_guest_joins_on_any_node_of_the_job(cluster, hosts):
    boss, _ = cluster.launch(*hosts[:2], job="j")
    guest = hosts[1].member("connect", "j")
    assert [boss("submit q x"), guest("take q")] == ["ok", "x"]
    hosts[1].end("lulld")
    assert [guest("finish x X"), boss("collect q")] == ["ok", "X"]
    assert hosts[2].start_member("connect", "j").hear().startswith("error 6: you have no job")


def test_users_are_apart_on_a_relay(cluster, served):
    cluster.launch(*served[:2], job="j")
    served[1].run("cp", LULL, "/tmp/lull")
    assert "No jobs." in served[1].run(*as_user(65534), "/tmp/lull", "status").stdout


def test_a_death_is_seen_at_once_though_a_child_has_the_socket(cluster, served):
    boss, worker = cluster.launch(*served[:2])
    [pid] = served[1].pids("member")
    assert [boss("submit q x"), worker("take q"), worker("fork")] == ["ok", "x", "ok"]
    os.kill(pid, signal.SIGKILL)
    assert boss("take q 1.5") == "x#2"


def test_status_says_so_if_the_home_does_not_answer(cluster, served):
    cluster.launch(*served[:2], job="j")
    os.kill(served[0].pids("lulld")[0], signal.SIGSTOP)
    assert "with its home on host1, which does not answer" in served[1].run(LULL, "status").stdout


def test_the_commands_work_through_a_relay(cluster, hosts):
    job = cluster.folder / "job"
    boss, worker = cluster.launch(*hosts[:2], job=job)
    assert [boss("submit tasks x"), boss("close tasks"), worker("close tasks")] == ["ok"] * 3
    assert str(job) in hosts[1].run(LULL, "status").stdout
    waiting = hosts[1].start(LULL, "wait", "--job", job)
    hosts[1].run(LULL, "work", "--job", job, "echo")
    assert hosts[1].run(LULL, "results", "--job", job).stdout == "x\n"
    assert [boss("detach"), worker("detach")] == ["ok", "ok"]
    assert waiting.stdout.read() == "1 of 1 task succeeded.\n"
