import pytest
from harness.processes import BUILD, costs, mpirun, run, started, wait_until

CASES = BUILD / "tests/programs/attach_cases"


@pytest.fixture(params=["openmpi", "mpich"])
def cases(request):
    """The command that runs a case on so many ranks, with each MPI."""
    program = f"{CASES}{'_mpich' * (request.param == 'mpich')}"
    return lambda ranks, case: [*mpirun(ranks, mpi=request.param), program, case]


@pytest.mark.parametrize("case, groups", [
    ("world", [[0, 1, 2, 3]]), ("split", [[0, 2], [1, 3]]), ("inter", [[0, 1, 2, 3]])])
def test_a_communicator_is_a_job(cases, broker, case, groups):
    lines = run(*cases(4, case), env=broker.env).stdout.splitlines()
    rows = sorted([int(word) for word in line.split()[1::2]] for line in lines)
    assert [got for _, got, _ in rows] == [0, 1, 2, 3]
    for group in groups:
        assert sum(rows[rank][2] for rank in group) == sum(group)


def test_an_error_prints_and_aborts(cases, broker):
    done = run(*cases(2, "abort"), env=broker.env, check=False)
    assert done.returncode == 3 and "lull: task 7 is not held" in done.stderr


def test_errors_return_gives_codes(cases, broker):
    assert run(*cases(2, "codes"), env=broker.env).stdout.count("code 3: task 7") == 2


def test_every_rank_gets_the_error_of_one(cases, broker):
    done = run(*cases(3, "codes"), env={"LULL_SOCKET": f"{broker.socket}x"})
    assert done.stdout.count("code 5: no broker at") == 3


def test_finalize_detaches(cases, broker):
    assert run(*cases(2, "finalize"), env=broker.env).stdout == "attempt 2\n"


def test_a_refusal_at_finalize_fails_the_run(cases, broker):
    done = run(*cases(2, "refused"), env=broker.env, check=False)
    assert done.returncode == 8 and done.stderr.count('lull: queue "q" has finished') == 1


def test_our_threads_never_wake_while_ranks_wait(cases, broker):
    with started(*cases(3, "idle"), env=broker.env) as job:
        wait_until(lambda: broker.activities() == ["ELSEWHERE", "LEFT", "TAKING"])
        taker = broker.status()["jobs"][0]["members"][2]["pid"]
        ours = ("lull", "attach_cases")
        wait_until(lambda: not [name for cost in costs([broker.process.pid, taker], 2)
                                for name in cost.woken_threads if name.startswith(ours)], 10)
        job.communicate(timeout=60)
    assert job.returncode == 0
