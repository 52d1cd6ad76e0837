import pytest
from harness.processes import BUILD, SOURCE, costs, mpirun, run, started, wait_until

CASES = BUILD / "tests/programs/attach_cases"


@pytest.mark.parametrize("case, groups", [
    ("world", [[0, 1, 2, 3]]), ("split", [[0, 2], [1, 3]]), ("inter", [[0, 1, 2, 3]])])
def test_a_communicator_is_a_job(broker, case, groups):
    lines = run(*mpirun(4), CASES, case, env=broker.env).stdout.splitlines()
    rows = sorted([int(word) for word in line.split()[1::2]] for line in lines)
    assert [got for _, got, _ in rows] == [0, 1, 2, 3]
    for group in groups:
        assert sum(rows[rank][2] for rank in group) == sum(group)


def test_an_error_prints_and_aborts(broker):
    done = run(*mpirun(2), CASES, "abort", env=broker.env, check=False)
    assert done.returncode == 3 and "lull: task 7 is not held" in done.stderr


def test_errors_return_gives_codes(broker):
    assert run(*mpirun(2), CASES, "codes", env=broker.env).stdout.count("code 3: task 7") == 2


def test_every_rank_gets_the_error_of_one(broker):
    done = run(*mpirun(3), CASES, "codes", env={"LULL_SOCKET": f"{broker.socket}x"})
    assert done.stdout.count("code 5: no broker at") == 3


def test_finalize_detaches(broker):
    assert run(*mpirun(2), CASES, "finalize", env=broker.env).stdout == "attempt 2\n"


def test_our_threads_never_wake_while_ranks_wait(broker):
    with started(*mpirun(3), CASES, "idle", env=broker.env) as job:
        wait_until(lambda: broker.activities() == ["ELSEWHERE", "LEFT", "TAKING"])
        taker = broker.status()["jobs"][0]["members"][2]["pid"]
        ours = ("lull", "attach_cases")
        wait_until(lambda: not [name for cost in costs([broker.process.pid, taker], 2)
                                for name in cost.woken_threads if name.startswith(ours)], 10)
        job.communicate(timeout=60)
    assert job.returncode == 0


def test_a_job_across_nodes_is_refused(root):
    done = run(SOURCE / "tests/rigs/with-hosts.sh", "-d", BUILD, 2, "mpirun.openmpi", "--host",
               "host1,host2", CASES, "codes", cwd=SOURCE)
    assert done.stdout.count("code 14: rank 1 is on host2 and rank 0 on host1") == 2
