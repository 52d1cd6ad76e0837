"""What becomes of the processes that the tasks of lull work start, and of lull work when it can start none."""

import contextlib
import json
import os
import signal
import subprocess

import pytest
from harness.processes import PATIENCE, as_user, is_running, run, started, state_of, wait_until

# Each starts the script $0 outside the task's process group.
ESCAPES = {
    "timeout": 'timeout 600 sh -c "$0"; :',
    "setsid": 'setsid sh -c "$0" & wait',
    "double fork": '(setsid sh -c "$0" &); exec sleep 600',
    "command gone": 'setsid sh -c "$0" &',
}
SLEEPER = "echo $$ >&2; exec sleep 600"
# Only SIGKILL ends it, and it does not keep the task's pipes open.
STUBBORN = 'trap "" TERM; echo $$ >&2; exec sleep 600 >&- 2>&-'
PID_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child"]


class Job:
    def __init__(self, broker):
        self.broker = broker
        self.user = []

    def words(self, command, *words):
        return [*self.user, self.broker.prefix / "bin/lull", command, "--job", "j", *words]

    def __call__(self, command, *words, under=(), **options):
        return run(*under, *self.words(command, *words), env=self.broker.env, **options)

    def start_work(self, *words, under=()):
        return self.broker.processes.enter_context(started(
            *under, *self.words("work", *words), env=self.broker.env, stderr=subprocess.PIPE, start_new_session=True))

    def read_pid(self, worker):
        """Of a task's process, which is killed after the test if it is still there."""
        pid = int(worker.stderr.readline())
        with contextlib.suppress(ProcessLookupError):
            self.broker.processes.callback(kill_and_close, os.pidfd_open(pid))
        return pid

    def reasons(self):
        return [json.loads(line).get("reason") for line in self("results", "--json", check=False).stdout.splitlines()]


def kill_and_close(pidfd):
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    os.close(pidfd)


def children_of(pid):
    return [int(child) for child in run("pgrep", "-P", pid, check=False).stdout.split()]


@pytest.fixture
def job(broker):
    return Job(broker)


@pytest.fixture
def limited_job(root, job):
    """Of a user who has no other process, since root has no limit on them."""
    job.user = as_user(200000 + os.getpid())
    return job


@pytest.mark.parametrize("escape", ESCAPES)
def test_the_time_limit_ends_every_process(job, escape):
    job("submit", stdin="a")
    worker = job.start_work("--time-limit", 1, "sh", "-c", ESCAPES[escape], SLEEPER)
    pid = job.read_pid(worker)
    assert worker.wait() == 0 and not is_running(pid)
    assert job.reasons()[0].startswith("ran over the time limit")


def test_too_much_output_ends_every_process(job):
    job("submit", stdin="a")
    worker = job.start_work("sh", "-c", "setsid sleep 600 & echo $! >&2; exec timeout 600 yes")
    pid = job.read_pid(worker)
    assert worker.wait() == 0 and not is_running(pid)


@pytest.mark.parametrize("escape", ESCAPES)
def test_ctrl_c_ends_every_process(job, escape):
    job("submit", stdin="a")
    script = STUBBORN if escape == "double fork" else SLEEPER
    worker = job.start_work("sh", "-c", ESCAPES[escape], script)
    pid = job.read_pid(worker)
    os.killpg(worker.pid, signal.SIGINT)
    assert worker.wait() == -signal.SIGINT and not is_running(pid)
    assert job.reasons() == []


def test_a_process_in_another_group_gets_time_to_end(job, folder):
    job("submit", stdin="a")
    solver = f'trap "sleep 0.2; touch {folder}/saved; exit" TERM; sleep 600 >&- 2>&- & echo $! >&2; exec >&- 2>&-; wait'
    worker = job.start_work("sh", "-c", ESCAPES["double fork"], solver)
    job.read_pid(worker)
    worker.terminate()
    worker.wait()
    assert (folder / "saved").exists()


def test_a_task_that_dies_of_the_same_signal_leaves_nothing(job):
    """A scheduler signals the command and lull work at once."""
    job("submit", stdin="a")
    worker = job.start_work("sh", "-c", "echo $$ >&2; " + ESCAPES["setsid"], STUBBORN)
    command, pid = job.read_pid(worker), job.read_pid(worker)
    os.kill(command, signal.SIGTERM)
    worker.terminate()
    assert worker.wait() == -signal.SIGTERM and not is_running(pid)


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
@pytest.mark.parametrize("escape", ESCAPES)
def test_kill_9_ends_every_process(job, escape, kill):
    job("submit", stdin="a\nb\nc")
    worker = job.start_work("-j", 4, "sh", "-c", ESCAPES[escape], 'trap "" TERM; ' + SLEEPER)
    pids = [job.read_pid(worker) for _ in range(3)] + children_of(worker.pid)
    kill(worker.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, pids)))


def test_killing_by_name_would_spare_the_supervisors(job):
    job("submit", stdin="a")
    worker = job.start_work("-j", 1, "sh", "-c", SLEEPER)
    job.read_pid(worker)
    assert run("pgrep", "-a", "-P", worker.pid).stdout.split()[1:] == ["task-supervisor"]
    assert run("pgrep", "-l", "-P", worker.pid).stdout.split()[1:] == ["task-supervisor"]


def test_a_dead_supervisor_fails_no_task(job):
    job("submit", stdin="a")
    worker = job.start_work("-j", 1, "sh", "-c", SLEEPER)
    pid = job.read_pid(worker)
    os.kill(*children_of(worker.pid), signal.SIGKILL)
    assert worker.wait() == 15 and "task-supervisor process of a slot has died" in worker.stderr.read()
    wait_until(lambda: not is_running(pid))
    assert job.reasons() == []


def test_ctrl_z_stops_every_process(job):
    job("submit", stdin="a")
    worker = job.start_work("sh", "-c", ESCAPES["double fork"], SLEEPER)
    pid = job.read_pid(worker)
    for sent, state in [(signal.SIGTSTP, "T"), (signal.SIGCONT, "S"), (signal.SIGTSTP, "T"), (signal.SIGKILL, "Z")]:
        worker.send_signal(sent)
        wait_until(lambda: [state_of(pid), state_of(worker.pid)] == [state, state])


@pytest.mark.parametrize("tasks", ["daemon", "daemon\nslow"])
def test_what_a_finished_task_leaves_running_is_spared(job, tasks):
    job("submit", stdin=tasks)
    script = "setsid sleep 600 >&- 2>&- & echo $! >&2; [ $0 = daemon ] || wait"
    worker = job.start_work("-j", 1, "--time-limit", 1, "sh", "-c", script)
    daemon, *others = (job.read_pid(worker) for _ in tasks.split())
    worker.communicate(timeout=PATIENCE)
    assert worker.returncode == 0 and is_running(daemon) and not any(map(is_running, others))


def test_the_first_process_of_a_container_collects_orphans(root, job):
    job("submit", stdin="daemon\ndaemon\nslow")
    script = "if [ $0 = daemon ]; then sleep 600 >&- 2>&- & else echo ready >&2; exec tail -f /dev/null; fi"
    worker = job.start_work("-j", 1, "sh", "-c", script, under=[*PID_NAMESPACE, "--mount-proc"])
    worker.stderr.readline()
    (first,) = children_of(worker.pid)
    daemons = wait_until(lambda: len(found := run("pgrep", "-P", first, "sleep", check=False).stdout.split()) == 2
                         and found)
    for daemon in daemons:
        os.kill(int(daemon), signal.SIGKILL)
    wait_until(lambda: len(children_of(first)) == 1)
    os.kill(first, signal.SIGTERM)
    assert worker.wait() == 128 + signal.SIGTERM


def test_the_time_limit_holds_with_the_proc_of_another_namespace(root, job):
    job("submit", stdin="600")
    job("work", "--time-limit", 0.1, "sleep", under=PID_NAMESPACE)
    assert job.reasons() == ["ran over the time limit of 0.1 s"]


def test_a_task_gets_the_descriptors_and_limit_that_work_was_given(job):
    job("submit", stdin="a")
    job("work", "-j", 80, "sh", "-c", "ulimit -Sn; ls /proc/$$/fd; :",
        under=["sh", "-c", 'ulimit -Sn 64; exec "$@" <&- 7</dev/null', "sh"])
    assert job("results").stdout.split() == ["64", "0", "1", "2", "7"]


def test_a_command_may_be_larger_than_a_socket_buffer(job):
    job("submit", stdin="x" * 100000)
    job("work", "printf", "%s", *["{}"] * 8)
    assert job("results").stdout == "x" * 800000


# With 100 slots these run out in the supervisors, in the slots' threads, and in their clients' threads.
@pytest.mark.parametrize("limit, lacking", [(50, "process"), (150, "thread"), (270, "thread")])
def test_too_many_slots_for_the_limit_on_processes(limited_job, limit, lacking):
    limited_job("submit", stdin="a\n" * 300)
    done = limited_job("work", "-j", 100, "sh", "-c", "sleep 600; :", under=["prlimit", f"--nproc={limit}"],
                       check=False, timeout=PATIENCE)
    assert done.returncode == 15, done.stderr
    assert f"cannot start a {lacking}" in done.stderr and "fewer --slots" in done.stderr and "ulimit -u" in done.stderr
    assert limited_job.reasons() == []


def test_a_fork_that_fails_later_fails_no_task(limited_job, folder):
    gate = folder / "gate"
    os.mkfifo(gate, 0o644)
    limited_job("submit", stdin=f"{gate}\n/dev/null")
    worker = limited_job.start_work("-j", 1, "cat")
    with open(gate, "w"):
        for pid in [worker.pid, *children_of(worker.pid)]:
            run(*limited_job.user, "prlimit", "--pid", pid, "--nproc=1")
    assert worker.wait() == 15 and "fewer --slots" in worker.stderr.read()
    assert limited_job.reasons() == [None]
    limited_job("work", "cat")
    assert limited_job.reasons() == [None, None]
