"""Unchanged programs sleep under `lull exec`, and give the same answers."""

import os
import re
import signal
import sys

import pytest
from harness.processes import BUILD, SOURCE, costs, mpirun, overslept_ms, run, started, wait_until

EXEC = [BUILD / "bin/lull", "exec"]
both_mpis = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
NO_SINGLE_COPY = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none", "UCX_TLS": "^cma"}


def program(name, mpi="openmpi"):
    return BUILD / "tests/programs" / (name + "_mpich" * (mpi == "mpich"))


def sleeps_until_released(*command, **options):
    """For a program whose ranks print their pids, and wait until rank 0 has read a line."""
    with started(*command, **options) as job:
        pids = [int(job.stdout.readline().split()[1]) for _ in range(2)]
        wait_until(lambda: all(cost.cpu_percent < 5 for cost in costs(pids, 0.1)), 20)
        out, _ = job.communicate("42\n", 60)
    assert job.returncode == 0
    return out


@both_mpis
@pytest.mark.parametrize("threading", [[], ["threads"]])
def test_every_kind_of_wait_sleeps(mpi, threading):
    done = run(*mpirun(4, mpi=mpi), *EXEC, program("waits", mpi), *threading)
    assert done.stdout.splitlines()[-1] == "Win_fence"


@pytest.mark.parametrize("mpi, ranks, threads, env", [
    *[("openmpi", ranks, 1, NO_SINGLE_COPY if ranks % 2 else {}) for ranks in range(2, 9)],
    ("openmpi", 3, 3, {}), ("openmpi", 4, 1, {"LULL_WAIT_RINGS": "0"}),
    ("openmpi", 4, 1, {"LULL_WAIT_SPIN_US": "0"}),
    ("mpich", 2, 1, NO_SINGLE_COPY), ("mpich", 5, 1, {}), ("mpich", 2, 2, {})])
def test_random_patterns_give_the_same_bits(mpi, ranks, threads, env):
    command = [program("patterns", mpi), os.environ.get("SEED", ranks), 150 if mpi == "mpich" else 400, threads]
    plain = run(*mpirun(ranks, mpi=mpi), *command, env=env)
    asleep = run(*mpirun(ranks, mpi=mpi), *EXEC, "--report", *command, env=env)
    assert len(plain.stdout.split()) == ranks * threads
    assert sorted(asleep.stdout.split()) == sorted(plain.stdout.split())
    assert overslept_ms(asleep.stderr) < 250


@both_mpis
@pytest.mark.parametrize("case, ranks, output", [
    ("early_worker", 4, "served 0 20 20\n"), ("run_ahead", 2, "sum 2\n"),
    ("passive_target", 2, "counted 1000\n"), ("child", 1, "Child\n"),
    ("request_access", 2, "got 213\n"), ("error_handler", 1, "1 error\n")])
def test_situations(mpi, case, ranks, output):
    assert run(*mpirun(ranks, mpi=mpi), *EXEC, program("plain_cases", mpi), case).stdout == output


def test_spawned_processes_sleep_too():
    assert run(*mpirun(1), *EXEC, program("plain_cases"), "spawn").stdout == "answer 42\n"


def test_survivors_of_a_killed_rank_finish():
    done = run(*mpirun(3, "--enable-recovery", "--mca", "async_mpi_finalize", 1),
               *EXEC, program("plain_cases"), "survivors")
    assert done.stdout == "survived\n" * 2


@both_mpis
@pytest.mark.parametrize("binding", [77, 90, 2008])
def test_fortran(folder, mpi, binding):
    run(f"mpifort.{mpi}", f"-DBINDING={binding}", SOURCE / "tests/programs/hold.F90", cwd=folder)
    assert sleeps_until_released(*mpirun(2, mpi=mpi), *EXEC, "a.out", cwd=folder) == "got 42\n"


def test_mpi4py():
    script = """if True:
        import os
        from mpi4py.MPI import COMM_WORLD as world
        os.write(1, b"pid %d\\n" % os.getpid())
        world.send([input()], 1) if world.rank == 0 else print(world.recv())"""
    assert sleeps_until_released(*mpirun(2), *EXEC, sys.executable, "-c", script) == "['42']\n"


@both_mpis
def test_linked(prefix, folder, mpi):
    flags = run("pkg-config", "--libs", "lull-wait" + "-mpich" * (mpi == "mpich"),
                env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout.split()
    run(f"mpicc.{mpi}", SOURCE / "tests/programs/plain_cases.c", *flags, cwd=folder)
    sleeps_until_released(*mpirun(2, mpi=mpi), folder / "a.out", "hold")


@both_mpis
def test_behind_a_script(mpi):
    sleeps_until_released(*mpirun(2, mpi=mpi), *EXEC, "sh", "-c", '"$0" hold', program("plain_cases", mpi))


@both_mpis
def test_beside_the_bridge(broker, mpi):
    done = run(*mpirun(2, mpi=mpi), *EXEC, program("attach_cases", mpi), "finalize", env=broker.env)
    assert done.stdout == "attempt 2\n"


def test_a_profiler_still_sees_the_calls(folder):
    (folder / "p.c").write_text("""#include <mpi.h>\n#include <stdio.h>
        int MPI_Bcast(void* b, int n, MPI_Datatype t, int r, MPI_Comm c) {
          return puts("seen"), PMPI_Bcast(b, n, t, r, c); }""")
    run("mpicc.openmpi", "-shared", "-fPIC", "p.c", "-o", "p.so", cwd=folder)
    done = run(*mpirun(1, "-x", f"LD_PRELOAD={folder}/p.so"), *EXEC, "--report", program("plain_cases"), "x")
    assert done.stdout == "seen\n" and "rank 0 waited" in done.stderr


def test_polling_is_left_alone_unless_asked():
    report = run(*mpirun(2), *EXEC, "--report", program("plain_cases"), "poll").stderr
    assert "rank 0 spun for" in report and "rank 1 spun" not in report
    run(*mpirun(2), *EXEC, "--sleep-in-polls", program("plain_cases"), "poll", "asleep")


def test_kill_9_leaves_nothing_in_dev_shm():
    before = set(os.listdir("/dev/shm"))
    with started(*mpirun(2), *EXEC, program("plain_cases"), "hold") as job:
        for line in [job.stdout.readline() for _ in range(2)]:
            os.kill(int(line.split()[1]), signal.SIGKILL)
    assert not [name for name in set(os.listdir("/dev/shm")) - before if "vader" not in name]


def test_status_says_what_each_rank_waits_for(broker):
    with started(*mpirun(2), *EXEC, program("far_waits"), env=broker.env) as job:
        print("ssend", file=job.stdin, flush=True)
        for _ in range(2):
            wait_until(lambda: "rank 1: MPI_Ssend to 0, tag 7, for" in broker.lull("status").stdout)
            broker.restart()
        job.communicate("go", 60)
    wait_until(lambda: not broker.status()["jobs"])


def test_it_needs_only_libc_and_mpi():
    needed = re.findall(r"NEEDED.*\[(\w+)", run("readelf", "-d", BUILD / "lib/liblull_wait.so").stdout)
    assert set(needed) <= {"libmpi", "libc", "ld"}


def refusal(*command, **options):
    done = run(*command, check=False, **options)
    assert done.returncode > 0
    return done.stderr


def test_what_it_cannot_serve_is_explained(folder):
    (folder / "mpi.c").write_text("int MPI_Init(void) { return 0; }")
    (folder / "main.c").write_text("int MPI_Init(void); int main(void) { return MPI_Init(); }")
    run("cc", "-shared", "mpi.c", "-Wl,-soname,libmpi.so.99", "-o", "libmpi.so", cwd=folder)
    run("cc", "main.c", "-L.", "-lmpi", "-o", "other", cwd=folder)
    run("cc", "main.c", "mpi.c", "-o", "built_in", cwd=folder)
    run("cc", "main.c", "mpi.c", "-static", "-s", "-o", "static", cwd=folder)
    assert "uses libmpi.so.99, but" in refusal(*EXEC, folder / "other")
    assert "linked statically" in refusal(*EXEC, folder / "built_in")
    assert "linked statically" in refusal(*EXEC, folder / "static")
    assert "no such program" in refusal(*EXEC, "no-such-program")
    assert "different MPIs" in refusal(*EXEC, "--mpi", "openmpi", "env", program("plain_cases", "mpich"), "x")
    assert "SPIN_US must be a number" in refusal(*EXEC, "--spin", "-1", program("plain_cases"), "x")
