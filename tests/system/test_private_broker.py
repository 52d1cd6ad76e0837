import contextlib
import os
from pathlib import Path

from harness.broker import Member
from harness.processes import as_user, is_running, run, started, status, wait_until


def test_racing_clients_start_one_broker_that_leaves_by_itself(prefix, no_broker):
    env = no_broker | {"OMPI_COMM_WORLD_RANK": "0", "LD_PRELOAD": "libm.so.6", "LULLD_LINGER": "1"}
    with contextlib.ExitStack() as stack:
        members = [Member(stack.enter_context(
            started("taskset", "-c", min(os.sched_getaffinity(0)), prefix / "tests/programs/member", "create", env=env)))
            for _ in range(16)]
        assert [member.hear() for member in members] == ["joined"] * 16
        assert len(status(env)["jobs"]) == 16
        pid = status(env)["daemon"]["pid"]
        assert os.sched_getaffinity(pid) >= os.sched_getaffinity(0)
        assert os.getsid(pid) == pid
        environment = Path(f"/proc/{pid}/environ").read_text()
        assert "OMPI" not in environment and "LD_PRELOAD" not in environment
        for member in members:
            member.leave()  # which needs every copy of its pipes closed
    wait_until(lambda: not is_running(pid))


def test_status_starts_no_broker(prefix, no_broker):
    assert "No broker is running" in run(prefix / "bin/lull", "status", env=no_broker).stdout


def test_allocations_do_not_share_a_broker(prefix, no_broker):
    pids = set()
    for allocation in "12":
        env = no_broker | {"SLURM_JOB_ID": allocation}
        run(prefix / "tests/programs/member", "create", env=env)
        pids.add(status(env)["daemon"]["pid"])
    assert len(pids) == 2


def test_another_users_folder_is_not_trusted(prefix, folder, no_broker, root):
    run(*as_user(4002), "mkdir", "-m", "777", folder / "lull-4001")
    done = run(*as_user(4001), prefix / "tests/programs/member", "create", env=no_broker, check=False)
    assert "is not a folder of yours alone" in done.stdout
