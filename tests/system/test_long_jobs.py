"""What only a job of weeks, or of very many rounds, would meet."""

import re
import signal
import time
from pathlib import Path

import pytest
from harness.broker import Broker
from harness.processes import resident_mb, run, state_of, wait_until


def unread_bytes(member):
    lines = run("ss", "-xpH").stdout.splitlines()
    return [int(line.split()[2]) for line in lines if f"pid={member.process.pid}," in line]


def test_a_month_of_silence_drops_nobody(folder, prefix):
    """Both ends get a clock that jumps. gRPC's timers then fire once and stall, so a ping would be
    sent, but its time would never run out. The test therefore looks for the ping."""
    clock = folder / "clock"
    clock.write_text("+0")
    library = run("faketime", "+0 days", "printenv", "LD_PRELOAD").stdout.strip()
    faked = ["env", f"LD_PRELOAD={library}", f"FAKETIME_TIMESTAMP_FILE={clock}", "FAKETIME_NO_CACHE=1"]
    with Broker(folder, prefix=prefix, under=faked) as broker:
        boss, worker = broker.member("create", "j", user=faked), broker.member("connect", "j", user=faked)
        assert [boss("churn warm-up 30000"), boss("submit q x"), worker("take q")] == ["ok", "ok", "x"]
        boss.tell("collect q")
        worker.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(worker.process.pid) == "T" and broker.status())
        before = unread_bytes(worker)
        (folder / "next").write_text("+31d")
        (folder / "next").rename(clock)
        time.sleep(2.5)  # gRPC looks at its timers once a second
        assert broker.status()["daemon"]["uptime_seconds"] > 31 * 86400
        assert unread_bytes(worker) == before != []
        worker.process.send_signal(signal.SIGCONT)
        assert [worker("finish x X"), boss.hear()] == ["ok", "X"]


def heap_kb(member):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{member.process.pid}/status").read_text())[1])


@pytest.mark.parametrize("end", ["finish", "stop", "look"])
def test_memory_does_not_follow_the_number_of_rounds(broker, end):
    member = broker.member("create")
    assert member(f"rounds {end} 2500") == "ok"
    before = heap_kb(member)
    assert member(f"rounds {end} 7500") == "ok"
    [job] = broker.status()["jobs"]
    assert int(job["memory_bytes"]) < 100_000 and int(job["total"]["done"]) == (0 if end == "look" else 10_000)
    assert heap_kb(member) < before + 500
    assert member("take round-7 0") == ("timeout" if end == "look" else "finished")


def test_a_client_frees_the_buffers_of_a_large_task(broker):
    boss, worker = broker.member("create", "j"), broker.member("connect", "j")
    assert [member("churn warm-up 30000") for member in (boss, worker)] == ["ok", "ok"]
    before = [resident_mb(member.process.pid) for member in (boss, worker)]
    assert [boss("large q 60000000"), boss("sync"), worker("work q 1")] == ["ok"] * 3
    worker.tell("take q")
    for member, size in zip((boss, worker), before):
        wait_until(lambda: resident_mb(member.process.pid) < size + 20)


def test_a_connection_between_nodes_outlasts_its_keys(folder, prefix):
    (folder / "far").mkdir()
    with (Broker(folder, "--interface=lo", prefix=prefix) as home, Broker(folder / "far", prefix=prefix) as relay):
        boss = home.member("launch", "-", 2, folder / "invitation")
        worker = relay.member("rank", folder / "invitation", 1)
        assert [worker("rounds look 20000"), boss("sync")] == ["ok", "ok"]
        assert "lost" not in home.log.read_text()
