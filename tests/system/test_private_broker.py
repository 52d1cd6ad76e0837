import contextlib
import fcntl
import os
import select
import signal
import socket
from pathlib import Path

from harness.broker import Broker, Member
from harness.processes import as_user, is_running, run, started, status, wait_until


def test_racing_clients_start_one_broker_that_leaves_by_itself(prefix, no_broker):
    env = no_broker | {"OMPI_COMM_WORLD_RANK": "0", "LD_PRELOAD": "libm.so.6", "LULLD_LINGER": "1"}
    with contextlib.ExitStack() as stack:
        members = [Member(stack.enter_context(
            started("taskset", "-c", min(os.sched_getaffinity(0)), prefix / "tests/programs/member", "create",
                    env=env))) for _ in range(16)]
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


def test_a_broker_that_is_exiting_is_waited_for(prefix, folder, no_broker):
    """Such a broker has removed its socket, and still holds its lock."""
    lock_path = folder / f"lull-{os.geteuid()}/lull.sock.lock"
    lock_path.parent.mkdir(0o700)
    with lock_path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with started(prefix / "tests/programs/member", "create", env=no_broker) as process:
            wait_until(lambda: process.poll() is not None or len(run(
                "find", "/proc", "-maxdepth", 3, "-lname", lock_path, check=False).stdout.split()) > 1)
            fcntl.flock(lock, fcntl.LOCK_UN)
            assert Member(process).hear() == "joined"


def test_a_service_with_a_full_listen_queue_is_not_passed_over(prefix, folder, no_broker):
    with Broker(folder, prefix=prefix) as service:
        service.process.send_signal(signal.SIGSTOP)
        with contextlib.suppress(BlockingIOError):
            while True:
                with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as caller:
                    caller.connect(str(service.socket))
        with started(prefix / "tests/programs/member", "create", "j", env=no_broker) as process:
            wait_until(lambda: Path(f"/proc/{process.pid}/wchan").read_text() == "unix_wait_for_peer"
                       or select.select([process.stdout], [], [], 0)[0])
            service.process.send_signal(signal.SIGCONT)
            Member(process).joined()
            assert [job["name"] for job in service.status()["jobs"]] == ["j"]


def test_the_cleaning_of_tmp_spares_a_running_job(prefix, folder, no_broker):
    with started(prefix / "tests/programs/member", "create", env=no_broker) as process:
        member = Member(process).joined()
        assert [member("submit q x"), member("sync")] == ["ok", "ok"]
        (folder / "old").touch()
        run("systemd-tmpfiles", "--clean", "-", stdin=f"e {folder} - - - 0")
        assert not (folder / "old").exists() and list(folder.glob("lull-*/lull.sock.lock"))
        os.kill(status(no_broker)["daemon"]["pid"], signal.SIGKILL)
        assert member("take q") == "x"
