"""The drop-in, in what does not depend on the MPI; test_drop_in_stacks.py has the rest."""

import os
import re
import signal

import pytest
from harness.processes import BUILD, SOURCE, mpirun, overslept_ms, run, sleeps_until_released, started, wait_until
from harness.stacks import ALL

EXEC = [BUILD / "bin/lull", "exec"]
both_mpis = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
NO_SINGLE_COPY = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none", "UCX_TLS": "^cma"}


def program(name, mpi="openmpi"):
    return BUILD / "tests/programs" / (name + "_mpich" * (mpi == "mpich"))


@pytest.mark.parametrize("mpi, ranks, threads, env", [
    *[("openmpi", ranks, 1, NO_SINGLE_COPY if ranks % 2 else {}) for ranks in range(2, 9)],
    ("openmpi", 3, 3, {}), ("openmpi", 4, 1, {"LULL_WAIT_RINGS": "0"}),
    ("openmpi", 4, 1, {"LULL_WAIT_SPIN_US": "0"}),
    ("mpich", 2, 1, NO_SINGLE_COPY)])
def test_random_patterns_give_the_same_bits(mpi, ranks, threads, env):
    command = [program("patterns", mpi), os.environ.get("SEED", ranks), 150 if mpi == "mpich" else 400, threads]
    plain = run(*mpirun(ranks, mpi=mpi), *command, env=env)
    asleep = run(*mpirun(ranks, mpi=mpi), *EXEC, "--report", *command, env=env)
    assert len(plain.stdout.split()) == ranks * threads
    assert sorted(asleep.stdout.split()) == sorted(plain.stdout.split())
    assert overslept_ms(asleep.stderr) < 250


def test_spawned_processes_sleep_too():
    assert run(*mpirun(1), *EXEC, program("plain_cases"), "spawn").stdout == "answer 42\n"


def test_survivors_of_a_killed_rank_finish():
    done = run(*mpirun(3, "--enable-recovery", "--mca", "async_mpi_finalize", 1),
               *EXEC, program("plain_cases"), "survivors")
    assert done.stdout == "survived\n" * 2


@both_mpis
def test_linking_keeps_the_mpi(prefix, folder, mpi):
    """This program uses nothing of MPICH's that the drop-in does not define too."""
    (folder / "a.c").write_text("#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }")
    flags = run("pkg-config", "--libs", "lull-wait" + "-mpich" * (mpi == "mpich"),
                env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout.split()
    run(f"mpicc.{mpi}", "-Wl,--as-needed", "a.c", *flags, cwd=folder)
    assert "rank 0 waited" in run(*mpirun(1, mpi=mpi), folder / "a.out", env={"LULL_WAIT_REPORT": "1"}).stderr


@both_mpis
def test_beside_the_bridge(broker, mpi):
    done = run(*mpirun(2, mpi=mpi), *EXEC, program("attach_cases", mpi), "finalize", env=broker.env)
    assert done.stdout == "attempt 2\n"


def library(folder, name, code, *flags, compiler="cc"):
    (folder / f"{name}.c").write_text(code)
    run(compiler, "-shared", "-fPIC", f"{name}.c", *flags, "-o", folder / f"lib{name}.so", cwd=folder)
    return folder / f"lib{name}.so"


def linked_with(folder, *libraries, source="plain_cases.c"):
    run("mpicc.openmpi", SOURCE / "tests/programs" / source, "-Wl,--no-as-needed", *libraries, cwd=folder)
    return folder / "a.out"


@pytest.mark.parametrize("linked", [False, True])
def test_a_profiler_still_sees_the_calls(folder, linked):
    profiler = library(folder, "profiler", """#include <mpi.h>\n#include <stdio.h>
        int MPI_Bcast(void* b, int n, MPI_Datatype t, int r, MPI_Comm c) {
          return puts("broadcast"), PMPI_Bcast(b, n, t, r, c); }
        int MPI_Finalize(void) { return puts("end"), PMPI_Finalize(); }""", compiler="mpicc.openmpi")
    done = run(*mpirun(1), "env", f"LD_PRELOAD={'' if linked else profiler}", *EXEC, "--report",
               linked_with(folder, *[profiler] * linked), "x")
    assert done.stdout == "broadcast\nend\n" and done.stderr.count("rank 0 waited") == 1


def test_a_profiler_that_defines_both_names_is_not_taken_for_the_mpi(folder):
    profiler = library(folder, "profiler", """#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stdio.h>
        int PMPI_Init(int*, char***) __attribute__((alias("MPI_Init")));
        int MPI_Init(int* count, char*** words) {
          return puts("seen"), ((int (*)(int*, char***))dlsym(RTLD_NEXT, "PMPI_Init"))(count, words); }""")
    done = run(*mpirun(1), *EXEC, "--report", linked_with(folder, profiler, source="newer_calls.c"), "x")
    assert done.stdout == "seen\nlacking\n" and "rank 0 waited" in done.stderr


def test_programs_without_mpi_or_with_a_sanitizer_start_as_before(folder):
    (folder / "a.c").write_text("__attribute__((weak)) int MPI_Init(); int main(void) { return MPI_Init != 0; }")
    run("cc", "-fsanitize=address", "a.c", cwd=folder)
    assert run(*EXEC, folder / "a.out", env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr == ""


def test_spawned_commands_get_the_drop_in_all_or_none():
    script = """if True:
        from mpi4py import MPI
        full = MPI.Info.Create()
        for key in ("env", "PMIX_ENVAR"):
            full.Set(key, "LONG=" + "x" * 240)
        child = ["-c", "from mpi4py import MPI; MPI.Comm.Get_parent().Disconnect()"]
        MPI.COMM_SELF.Spawn_multiple(["/usr/bin/python3"] * 2, [child] * 2, [1, 1], [MPI.INFO_NULL, full]).Disconnect()
        """
    assert "spawned processes spin" in run(*mpirun(1), *EXEC, "/usr/bin/python3", "-c", script).stderr


@pytest.mark.parametrize("way, recommended", [("probing", True), ("yielding", True), ("working", False),
                                              ("sending", False)])
def test_the_report_recommends_sleeping_in_polls_where_that_works(way, recommended):
    report = run(*mpirun(3), *EXEC, "--report", ALL["openmpi"].program("programs/polls.c"), way, "late").stderr
    assert ("rank 1 spun for" in report) == recommended and "rank 0 spun" not in report


def test_libraries_that_are_loaded_privately_keep_their_own_functions(folder):
    """As libfabric loads a provider with its UCX, and Ipopt a serial stand-in for MPI."""
    inner = library(folder, "inner", """int ucp_worker_progress(void) { return 1; } int fi_fabric(void) { return 20; }
        int MPI_Init(void) { return 300; } int MPI_Finalize(void) { return 4000; }""")
    plugin = library(folder, "plugin", """int ucp_worker_progress(), fi_fabric(), MPI_Init(), MPI_Finalize();
        int sum(void) { return ucp_worker_progress() + fi_fabric() + MPI_Init() + MPI_Finalize(); }""", inner)
    script = f"""if True:
        import ctypes
        plugin = ctypes.CDLL("{plugin}")
        before = plugin.sum()
        from mpi4py.MPI import COMM_WORLD as world
        print(before, plugin.sum(), world.allreduce(1))"""
    done = run(*mpirun(1), *EXEC, "--report", "/usr/bin/python3", "-c", script)
    assert done.stdout == "4321 4321 1\n" and "rank 0 waited" in done.stderr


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


def test_it_builds_by_itself_and_needs_only_libc(folder):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("MPI", "PkgConfig", "Protobuf", "CLI11")]
    run("cmake", "-S", SOURCE, "-B", "out", "-DLULL_DROP_IN_ONLY=ON", *hidden, cwd=folder)
    run("cmake", "--build", "out", "--parallel", 2, cwd=folder)
    run("cmake", "--install", "out", "--prefix", "alone", cwd=folder)
    for file in ("bin/lull", "lib/liblull_wait.so", "lib/liblull_wait_mpich.so.0"):
        needed = re.findall(r"NEEDED.*\[(\w+)", run("readelf", "-d", folder / "alone" / file).stdout)
        assert set(needed) <= {"libc", "libm", "ld"}
    for mpi in ("openmpi", "mpich"):
        sleeps_until_released(*mpirun(2, mpi=mpi), folder / "alone/bin/lull", "exec", program("plain_cases", mpi),
                              "hold")
    assert "drop-in alone" in refusal(folder / "alone/bin/lull", "status")


def test_each_wrapper_passes_on_as_many_arguments_as_mpi_declares():
    def counts(code):
        return {name: 0 if parameters.strip() in ("", "void") else len(re.sub("<.*?>", "", parameters).split(","))
                for name, parameters in re.findall(r"\bint (MPIX?_\w+) ?\(([^()]*)\)", code)}
    wait = SOURCE / "mpi_bridge/wait"
    includes = [f"-I{path}" for path in (wait, SOURCE / "proto", SOURCE / "client/include")]
    ours = counts(run("c++", "-std=c++20", "-E", *includes, *wait.glob("wrappers/*.cc")).stdout)
    declared = counts(run("mpicc.mpich", "-E", "-xc", "-", stdin="#include <mpi.h>").stdout)
    assert {name: count for name, count in ours.items() if declared.get(name, count) != count} == {}
    assert len(ours.keys() & declared.keys()) > 240


def refusal(*command, **options):
    done = run(*command, check=False, **options)
    assert done.returncode > 0
    return done.stderr


def test_what_it_cannot_serve_runs_as_it_would_have(folder):
    unknown = library(folder, "unknown", """int MPI_Init(void) { return 0; } int PMPI_Init(void) { return 0; }
        int PMPI_Barrier(long comm) { return comm; } int MPI_Barrier(long comm) { return comm; }""")
    (folder / "main.c").write_text("""#include <stdio.h>\nint MPI_Init(void), MPI_Barrier(long);
        int main(void) { return MPI_Init() || printf("%d\\n", MPI_Barrier(7)) < 0; }""")
    run("cc", "main.c", unknown, "-o", "other", cwd=folder)
    run("cc", "main.c", "unknown.c", "-o", "built_in", cwd=folder)
    run("cc", "main.c", "unknown.c", "-static", "-s", "-o", "static", cwd=folder)
    for name, words in [("other", "not of a kind"), ("built_in", "statically"), ("static", "statically")]:
        done = run(*mpirun(3), *EXEC, folder / name)
        [line] = done.stderr.splitlines()
        assert done.stdout == "7\n" * 3 and words in line and "spin as usual" in line


def test_an_mpi_whose_hook_never_fires_is_named(folder):
    deaf = library(folder, "deaf", """#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <string.h>
        int opal_progress_register(void* callback) {
          Dl_info owner; dladdr(callback, &owner);
          int (*real)(void*) = dlsym(RTLD_NEXT, __func__);
          return strstr(owner.dli_fname, "liblull") ? 0 : real(callback); }""")
    done = run(*mpirun(3), *EXEC, linked_with(folder, deaf), "child")
    [line] = done.stderr.splitlines()
    assert done.stdout == "Child\n" * 3 and "no way to sleep" in line


def test_mistakes_are_explained():
    assert "cannot run no?such: there is no such program" in refusal(*EXEC, "no\033such")
    assert "SPIN_US must be a number" in refusal(*EXEC, "--spin", "-1", program("plain_cases"), "x")
    assert "--spin needs a value" in refusal(*EXEC, "--spin")
    assert "no option --sleep-in-pols" in refusal(*EXEC, "--sleep-in-pols", "true")
    assert "needs a program" in refusal(*EXEC)
    assert run(*EXEC, "--mpi", "mpich", "--", "echo", "--report").stdout == "--report\n"
