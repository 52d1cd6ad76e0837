"""Named jobs, from one launch to the next."""

import gzip
import json
import shutil
import signal
from fnmatch import fnmatch

import pytest
from harness.processes import BUILD, SOURCE, mpirun, run, wait_until

FARM = BUILD / "tests/programs/mortal_farm"


def converse(broker, script):
    """One launch of job j. Each line is a command and, after " => ", its answer if not "ok"."""
    member = broker.member("create", "j")
    for line in script.strip().splitlines():
        command, _, answer = line.strip().partition(" => ")
        assert fnmatch(member(command), (answer or "ok") + "*"), line
    member.leave()


def shelved_journal(broker):
    wait_until(lambda: not list(broker.state.rglob("*-wal")))
    [path] = broker.state.rglob("*.db")
    return path


FIRST_LAUNCH = """
    set total 100
    submit q a
    submit q b
    submit q c
    take q => a
    child q kid
    add total 1
    finish a A
    take q => b
    fail b no
    collect q => A"""

SECOND_LAUNCH = """
    set total 100
    submit q a
    submit q b
    submit q c
    submit q d
    get total => 101
    collect q => A
    take q => *
    take q => *
    take q => *
    take q => *
    finish c C
    finish kid KID
    finish b B
    finish d D
    take q => finished
    collect q => C"""


def test_only_unfinished_and_failed_tasks_run_again(broker):
    converse(broker, FIRST_LAUNCH)
    converse(broker, SECOND_LAUNCH)
    converse(broker, "\n".join(f"collect q => {result}" for result in ["A", "C", "KID", "B", "D", "finished"]))


@pytest.mark.parametrize("failed", "abc")
def test_a_failed_task_rejoins_the_unfinished_ones_beside_it(broker, failed):
    submits = "".join(f"submit q {task}\n" for task in "abcd")
    takes = "".join(f"take q => {task}\n" for task in "abc")
    member = broker.member("create", "j")
    for command in (submits + "take q\n" * 3 + f"fail {failed} no").splitlines():
        member(command)
    member.leave()
    converse(broker, submits + "submit r x\ntake r => x\n" + takes + "take q => d\n" +
             "".join(f"finish {task} {task}\ncollect q => {task}\n" for task in "dcba"))


def test_another_start_for_a_value_that_tasks_built_on_is_an_error(broker):
    converse(broker, FIRST_LAUNCH)
    converse(broker, 'set total 500\nget total => error 11: rank 0 changes value "total"')


def test_detach_does_not_confirm_what_a_lost_journal_took(broker):
    member = broker.member("create", "j")
    broker.process.send_signal(signal.SIGSTOP)
    member("submit q x")
    member.tell("detach")
    broker.kill()
    shutil.rmtree(broker.state)
    broker.start()
    assert member.hear().startswith("error 6")


@pytest.mark.parametrize("sample", sorted(SOURCE.glob("tests/journal/format-*.db.gz")), ids=lambda path: path.name)
def test_the_stored_sample_of_each_format_opens(broker, sample):
    converse(broker, "sync")
    shelved_journal(broker).write_bytes(gzip.decompress(sample.read_bytes()))
    assert broker.lull("results", "--job", "j").stdout == "A"
    converse(broker, SECOND_LAUNCH)
    broker.restart()
    assert broker.lull("results", "--job", "j").stdout == "AKIDBCD"


def test_other_bytes_are_an_error_and_lose_nothing(broker):
    converse(broker, FIRST_LAUNCH)
    converse(broker, 'submit q other\ncollect q => error 11: task 0 of rank 0 in queue "q" differs')
    converse(broker, SECOND_LAUNCH)


def test_results_keep_their_order_and_wait_for_their_submit(broker):
    converse(broker, "submit q a\nsubmit q b\nsubmit q c\ntake q => a\ntake q => b\ntake q => c\n"
                     "finish b B\nfinish c C\nfinish a A")
    converse(broker, "submit q a\nsubmit q b\ncollect q => B\nsubmit q c\ncollect q => C\ncollect q => A")
    converse(broker, "submit q a\ncollect q => A\ncollect q => finished")


def test_a_value_that_only_ranks_changed_starts_afresh(broker):
    converse(broker, "set speed 1\nadd sum 5")
    converse(broker, "get speed => 1\nset speed 2\nadd sum 5\nget speed => 2\nget sum => 5")


def test_a_resumed_launch_survives_a_restart(broker):
    converse(broker, FIRST_LAUNCH)
    member = broker.member("create", "j")
    for line in SECOND_LAUNCH.strip().splitlines():
        command, _, answer = line.strip().partition(" => ")
        assert fnmatch(member(command), answer or "ok"), line
        broker.restart()


def test_killing_everything_then_running_again_with_other_ranks(broker):
    first = run(*mpirun(2), FARM, "j", 10, 6, env=broker.env, check=False)
    assert "sum" not in first.stdout
    broker.restart()
    second = run(*mpirun(3), FARM, "j", 10, -1, env=broker.env)
    assert second.stderr == 'lull: job "j" resumes with 6 of 10 tasks already done\n'
    assert sorted(second.stdout.splitlines()) == ["ran 6", "ran 7", "ran 8", "ran 9", "sum 45"]


def test_a_folder_resumes_on_another_host(root, folder):
    script = f"host-run host1 {FARM} ./job 10 6; host-kill host1; host-run host2 {FARM} job/ 10 -1"
    done = run(SOURCE / "tests/rigs/with-hosts.sh", "-d", BUILD, 2, "sh", "-c", script, cwd=folder)
    assert done.stdout.splitlines() == [f"ran {number}" for number in range(10)] + ["sum 45"]


def test_jobs_are_listed_and_removed(broker):
    converse(broker, FIRST_LAUNCH)
    running = broker.member("create", "größe $(x)")
    jobs = json.loads(broker.lull("jobs", "--json").stdout)["jobs"]
    assert [(job["name"], job["running"]) for job in jobs] == [("größe $(x)", True), ("j", False)]
    assert "is running" in broker.lull("remove", "größe $(x)").stderr
    running.leave()
    assert [broker.lull("remove", name).returncode for name in ("größe $(x)", "j", "j")] == [0, 0, 6]
    wait_until(lambda: broker.lull("jobs").stdout == "No named jobs.\n")
    converse(broker, "submit q other\ntake q => other")


def flip_a_task(path):
    path.write_bytes(path.read_bytes().replace(b"kid", b"kit"))


@pytest.mark.parametrize("spoil, words", [
    (flip_a_task, "is damaged"),
    (lambda path: path.write_bytes(b"junk" * 999), "is damaged"),
    (lambda path: path.write_bytes(path.read_bytes()[:40_000]), "is damaged")])
def test_an_unreadable_journal_is_set_aside_untouched(broker, spoil, words):
    converse(broker, FIRST_LAUNCH)
    path = shelved_journal(broker)
    other = broker.member("create", "other")
    spoil(path)
    spoiled = path.read_bytes()
    message = broker.start_member("create", "j").hear()
    assert message.startswith("error 13") and words in message and "set aside" in message
    assert path.with_suffix(".db.set-aside-1").read_bytes() == spoiled
    assert other("sync") == "ok"
    converse(broker, "collect q => finished")


def test_a_full_disk_is_an_error_and_loses_nothing_confirmed(broker):
    converse(broker, FIRST_LAUNCH)
    run("prlimit", f"--pid={broker.process.pid}", "--fsize=1000000:")
    member = broker.member("create", "j")
    member("fill big 50000")
    assert member("sync").startswith("error 13: cannot use journal")
    member.kill()
    broker.restart()
    converse(broker, SECOND_LAUNCH)


def test_a_private_broker_that_exits_keeps_an_unfinished_job(prefix, folder, no_broker):
    env = no_broker | {"LULLD_LINGER": "0.2"}
    member = [prefix / "tests/programs/member", "create", "j"]
    run(*member, stdin="submit q x\n", env=env)
    wait_until(lambda: not list(folder.glob("lull-*/lull.sock")))
    assert run(*member, stdin="take q\n", env=env).stdout == "joined\nx\n"
