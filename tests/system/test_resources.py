"""A lack of threads, memory or descriptors is an error that names it, and harms nobody else."""

import re
import signal
from pathlib import Path

from harness.broker import Broker
from harness.processes import PATIENCE, as_user, run, wait_until


def test_no_limit_on_processes_makes_a_client_hang(broker, prefix, root):
    answers = [run(*as_user(4100 + limit), "prlimit", f"--nproc={limit}", prefix / "tests/programs/member", "create",
                   stdin="sync\n", env=broker.env, check=False, timeout=PATIENCE).stdout
               for limit in [*range(1, 17), 100]]
    assert answers[-1] == "joined\nok\n" and "`ulimit -u`" in answers[0]
    assert set(answers) == {answers[0], answers[-1]}


def test_nor_does_one_that_its_private_broker_shares(prefix, no_broker, root):
    for limit in range(6, 26, 2):
        done = run(*as_user(4200 + limit), "prlimit", f"--nproc={limit}", prefix / "tests/programs/member", "create",
                   env=no_broker | {"LULLD_LINGER": "0.1", "XDG_STATE_HOME": f"{no_broker['HOME']}/{limit}"},
                   stdin="sync\n", check=False, timeout=PATIENCE)
        assert done.stdout == "joined\nok\n" or "`ulimit -u`" in done.stdout


def default_memory_limit(*command):
    return re.search(r"--max-user-memory SIZE\W*(\d+ \w+)", run(*command, "--help").stdout)[1]


def test_the_memory_limit_follows_the_rlimits(prefix):
    for limit in ("--as", "--data"):
        assert default_memory_limit("prlimit", f"{limit}={(1024 + 192) << 20}", prefix / "bin/lulld") == "256 MiB"


def test_the_memory_limit_follows_the_control_group(prefix, root):
    """The limit is on the topmost group, where both versions of cgroups would have it."""
    script = """mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory
        echo 1073741824 | tee memory.max >memory/memory.limit_in_bytes; exec "$@" """
    assert default_memory_limit("unshare", "--mount", "sh", "-ec", script, "sh", prefix / "bin/lulld") == "256 MiB"


def leave_address_space(pid, megabytes):
    used = int(re.search(r"VmSize:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10
    run("prlimit", f"--pid={pid}", f"--as={used + (megabytes << 20)}:")


def test_a_job_that_the_daemon_has_no_memory_for_ends_alone(broker):
    broker.env["LULL_TRANSPORT"] = "lane"  # since gRPC itself aborts
    other, greedy = broker.member("create"), broker.member("create", "j")
    assert [other("submit q x"), greedy("churn warm-up 30000"), greedy("sync")] == ["ok"] * 3
    leave_address_space(broker.process.pid, 100)
    answer = next(answer for _ in range(20) if (answer := greedy("large q 20000000")) != "ok")
    assert answer.startswith("error 15") and "memory" in answer
    assert other("take q") == "x"


def test_a_keeper_without_memory_does_not_end_its_program(broker):
    member = broker.member("create")
    assert member("large q 60000000") == "ok"
    leave_address_space(member.process.pid, 30)
    broker.restart()
    wait_until(lambda: not broker.activities())
    assert member("sync") == "error 15: out of memory"


def test_a_daemon_without_descriptors_buries_no_living_member(folder, prefix):
    with Broker(folder, prefix=prefix) as broker:
        boss = broker.member("create", "j")
        guests = [broker.member("connect", "j") for _ in range(20)]
        for member in [boss, *guests]:
            member.process.send_signal(signal.SIGSTOP)
        broker.restart()
        used = len(list(Path(f"/proc/{broker.process.pid}/fd").iterdir()))
        run("prlimit", f"--pid={broker.process.pid}", f"--nofile={used + 15}:")
        boss.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "cannot watch process" in broker.log.read_text())
        run("prlimit", f"--pid={broker.process.pid}", "--nofile=1000:")
        for guest in guests:
            guest.process.send_signal(signal.SIGCONT)
        assert [guest("sync") for guest in guests] == ["ok"] * 20
