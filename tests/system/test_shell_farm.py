"""lull submit, work, results, retry and wait."""

import base64
import json
import os
import signal
import subprocess

import pytest
from harness.broker import Broker
from harness.processes import BUILD, as_user, is_running, mpirun, run, started, state_of, wait_until

LULL = BUILD / "bin/lull"


class Farm:
    def __init__(self, broker, job="j"):
        self.broker = broker
        self.job = job

    def __call__(self, command, *words, status=0, **options):
        done = run(LULL, command, "--job", self.job, *words, env=self.broker.env, check=False, **options)
        assert done.returncode == status, done.stderr
        return done

    def start(self, command, *words):
        return self.broker.processes.enter_context(
            started(LULL, command, "--job", self.job, *words, env=self.broker.env, stderr=subprocess.PIPE))

    def shell(self, script, *options):
        return self("work", *options, "--", "sh", "-c", script, "sh")

    def lines(self, status=0):
        return [json.loads(line) for line in self("results", "--json", status=status).stdout.splitlines()]


@pytest.fixture
def farm(broker):
    return Farm(broker)


def numbers(count):
    return "".join(f"{number}\n" for number in range(count))


def test_results_come_in_the_order_of_submission(farm):
    assert farm("submit", stdin=numbers(300)).stdout == "Submitted 300 tasks.\n"
    workers = [farm.start("work", "--slots", 4, "--", "sh", "-c", "sleep 0.00$(($1 % 7)); echo $1", "sh")
               for _ in range(2)]
    assert farm("wait").stdout == "300 of 300 tasks succeeded.\n"
    assert farm("results").stdout == numbers(300)
    assert [worker.wait() for worker in workers] == [0, 0]


def test_text_stays_text(farm, folder):
    tasks = ["a b", "$(touch x); `touch x`", "'\"\\", "{}", "--help", " é* "]
    farm("submit", stdin="\n".join(tasks))
    farm("work", "--", "printf", "%s|%s|%s|%s\n", "[1,2]", "", "<{}>", "{}", cwd=folder)
    assert farm("results").stdout == "".join(f"[1,2]||<{task}>|{task}\n" for task in tasks)
    assert not (folder / "x").exists()


@pytest.mark.parametrize("saved", [
    b"a\r\nb \xc3\xa9\r\n", b"a\rb \xc3\xa9\r", b"\xef\xbb\xbfa\nb \xc3\xa9", b"\n\na\n \t\n\r\nb \xc3\xa9\n\n",
    "a\r\nb é\r\n".encode("utf-16"), "\ufeffa\n\ufeffb é\n".encode()])
def test_a_file_as_users_save_it(farm, folder, saved):
    (folder / "tasks").write_bytes(saved)
    farm("submit", folder / "tasks")
    farm("work", "echo")
    assert [line["output"] for line in farm.lines()] == ["a\n", "b é\n"]


@pytest.mark.parametrize("saved, status, message", [
    (b"a\r\n\r\nb\0c", 3, "line 3 of tasks has a zero byte"),
    (b"a\n" + b"x" * (128 << 10), 4, "line 2 of tasks has 128 KiB"), (None, 3, "cannot read tasks: No such"),
    (b"\r\n", 3, "tasks has no tasks")], ids=["zero", "long", "missing", "empty"])
def test_a_bad_file_submits_nothing(farm, folder, saved, status, message):
    if saved:
        (folder / "tasks").write_bytes(saved)
    assert message in farm("submit", "tasks", status=status, cwd=folder).stderr
    assert "no job named" in farm("results", status=6).stderr


def test_submitting_again_adds_only_what_is_new(farm):
    farm("submit", stdin="a\nb")
    farm("work", "echo", "first")
    assert "Submitted 1 task; the job had the first 2" in farm("submit", stdin="a\nb\nc").stdout
    assert "line 3 of standard input is not" in farm("submit", stdin="a\n\nx", status=11).stderr
    farm("submit", "--append", stdin="a")
    farm.broker.restart()
    farm("work", "echo", "second")
    assert farm("results").stdout == "first a\nfirst b\nsecond c\nsecond a\n"
    assert "Submitted 0 tasks" in farm("submit", stdin="a\nb\nc\na").stdout


def test_failures_are_listed_and_retried(farm):
    farm("submit", stdin="good\nbad\nkilled")
    farm.shell('case $1 in bad) seq 100000 >&2; exit 3;; killed) kill -9 $$;; esac; echo "$1"')
    assert "1 of 3 tasks succeeded, 2 failed" in farm("wait", status=1).stdout
    assert farm("results", status=1).stdout == "good\n"
    _, bad, killed = farm.lines(status=1)
    assert (bad["task"], bad["outcome"], killed["reason"]) == ("bad", "failed", "killed by signal 9 (Killed)")
    assert bad["reason"].startswith("exit status 3: ") and bad["reason"].endswith("99999\n100000")
    assert len(bad["reason"]) < 2100
    assert 'task 2 in "tasks" (killed) failed: killed by' in farm("results", "--failed").stdout
    assert "2 had failed before: `lull results --job j --failed`" in farm("work", "echo").stderr
    assert farm("retry").stdout == "Queued 2 tasks again.\n"
    farm("work", "echo", "now")
    assert farm("results").stdout == "good\nnow bad\nnow killed\n"
    assert [farm("results", "--failed").stdout, farm("retry").stdout] == ["", "No task has failed.\n"]


def test_binary_output_survives(farm):
    farm("submit", stdin="\\377\\0\\033")
    farm("work", "printf")
    assert base64.b64decode(farm.lines()[0]["output_base64"]) == b"\xff\0\x1b"
    assert farm("results", encoding="latin-1").stdout == "\xff\0\x1b"


def test_a_mistyped_command_fails_no_task(farm):
    farm("submit", stdin="a")
    assert "no such program" in farm("work", "no-such-program", status=3).stderr
    assert "no shell runs" in farm("work", "echo {}", status=3).stderr
    assert '--queue can name "tasks"' in farm("work", "--queue", "typo", "echo", status=3).stderr
    assert "1 unfinished" in farm("wait", "--timeout", 0.01, status=2).stderr
    farm("work", "{}")
    assert farm.lines(status=1)[0]["reason"] == "cannot run a: No such file or directory"


def test_limits_end_a_task_with_all_its_processes(folder):
    with Broker(folder, "--max-task-size", "1MiB") as broker:
        farm = Farm(broker)
        farm("submit", stdin="slow\nloud")
        farm.shell('[ $1 = slow ] || exec yes; sleep 600 & echo $! >&2; wait', "--time-limit", 2)
        slow, loud = (line["reason"] for line in farm.lines(status=1))
    assert slow.startswith("ran over the time limit of 2 s: ")
    wait_until(lambda: not is_running(int(slow.split()[-1])))
    assert loud == "printed more than the limit of 1 MiB for a result"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_worker_gives_its_tasks_back(farm, stop):
    farm("submit", stdin="a\nb")
    for _ in range(1 if stop == signal.SIGKILL else 4):  # more often than a task may kill its worker
        worker = farm.start("work", "-j", 3, "--", "sh", "-c", "echo $$ >&2; exec sleep 600")
        pids = [int(worker.stderr.readline()) for _ in range(2)]
        worker.send_signal(stop)
        assert worker.wait() == -stop
        assert stop == signal.SIGKILL or worker.stderr.read() == "lull: ran 0 tasks, and gave 2 back\n"
        wait_until(lambda: not any(map(is_running, pids)))
    farm("work", "echo")
    assert farm("results").stdout == "a\nb\n"


def test_work_and_wait_outlive_a_restart(farm, folder):
    os.mkfifo(folder / "gate")
    farm("submit", stdin=str(folder / "gate"))
    worker, waiting = farm.start("work", "cat"), farm.start("wait")
    with open(folder / "gate", "w") as gate:
        wait_until(lambda: len(os.listdir(f"/proc/{waiting.pid}/task")) > 3)
        assert "unfinished" in farm("wait", "--timeout", 0.3, status=2).stderr
        farm.broker.restart()
        gate.write("through")
    assert [waiting.wait(), worker.wait(), farm("results").stdout] == [0, 0, "through"]


def test_a_folder_needs_no_broker(folder, no_broker):
    def lull(*words, **options):
        return run(LULL, *words, env=no_broker | {"LULLD_LINGER": "0.5"}, cwd=folder, **options).stdout

    lull("submit", "--job", "./sweep", stdin="a")
    lull("work", "--job", "sweep/", "echo")
    assert lull("results", "--job", folder / "sweep") == "a\n"


def test_the_results_of_an_mpi_job(farm):
    command = [*mpirun(1), BUILD / "tests/programs/mortal_farm", "j", 6]
    run(*command, 4, env=farm.broker.env, check=False)
    assert "rank 0 died" in farm("wait", status=10).stderr
    run(*command, -1, env=farm.broker.env)
    farm("wait")
    assert farm("results").stdout == "".join(f"{number:c}\0\0\0" for number in range(6))


def test_many_pages_of_results(farm):
    farm("submit", stdin=numbers(40))
    farm.shell("yes $1 | head -n 50000")
    assert farm("results").stdout == "".join(f"{number}\n" * 50000 for number in range(40))


def test_a_wrapped_command_gets_time_to_end(farm, folder):
    farm("submit", stdin=str(folder / "saved"))
    solver = 'trap "sleep 0.2; touch $0; exit" TERM; echo ready >&2; sleep 600 & wait'
    worker = farm.start("work", "sh", "-c", f"sh -c '{solver}' $0; :")
    worker.stderr.readline()
    worker.terminate()
    worker.wait()
    assert (folder / "saved").exists()


def test_ctrl_z_stops_the_tasks(farm, folder):
    os.mkfifo(folder / "gate")
    farm("submit", stdin=str(folder / "gate"))
    worker = farm.start("work", "sh", "-c", "echo $$ >&2; exec cat $0")
    pid = int(worker.stderr.readline())
    with open(folder / "gate", "w") as gate:
        worker.send_signal(signal.SIGTSTP)
        wait_until(lambda: [state_of(pid), state_of(worker.pid)] == ["T", "T"])
        worker.send_signal(signal.SIGCONT)
        gate.write("on")
    assert [worker.wait(), farm("results").stdout] == [0, "on"]


def test_nobody_need_read_the_errors(farm):
    farm("submit", stdin="a")
    worker = farm.start("work", "sh", "-c", "echo warning >&2")
    worker.stderr.close()
    assert [worker.wait(), farm("wait").returncode] == [0, 0]


def test_results_need_not_fit_in_memory_to_submit_or_retry(folder):
    with Broker(folder, "--max-user-memory", "1MiB") as broker:
        farm = Farm(broker)
        farm("submit", stdin=numbers(10))
        farm.shell("head -c 200000 /dev/zero")
        guest = broker.member("connect", "j")
        assert broker.start_member("create", "j").hear().startswith("error 12")
        farm("submit", "--append", stdin="more")
        assert [guest("take tasks"), guest("finish more x"), guest("sync")] == ["more", "ok", "ok"]
        assert farm("wait").stdout == "11 of 11 tasks succeeded.\n"


def test_a_retry_does_not_hide_a_dead_submitter(farm):
    boss = farm.broker.member("create", "j")
    assert [boss("submit q a"), boss("take q"), boss("fail a why"), boss("sync")] == ["ok", "a", "ok", "ok"]
    boss.kill()
    for command in ("wait", "retry", "results"):
        assert "rank 0 died" in farm(command, status=10).stderr


def test_root_gets_its_own_job(root, farm):
    farm.broker.member("create", "j", user=as_user(65534))
    farm("submit", stdin="a")
    farm("work", "false")
    assert "1 failed" in farm("wait", status=1).stdout


def test_a_timeout_holds_though_the_broker_is_frozen(farm):
    farm.broker.process.send_signal(signal.SIGSTOP)
    assert "has not answered" in farm("wait", "--timeout", 1, status=2).stderr
