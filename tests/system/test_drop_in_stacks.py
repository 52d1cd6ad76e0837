"""On each MPI, unchanged programs sleep under `lull exec`, and give the same answers."""

import os

import pytest
from harness.processes import BUILD, SOURCE, overslept_ms, run, sleeps_until_released
from harness.stacks import CHOSEN

EXEC = [BUILD / "bin/lull", "exec"]


@pytest.fixture(params=CHOSEN)
def stack(request):
    return CHOSEN[request.param]


def same_either_way(stack, ranks, *command):
    """Returns the sorted lines of its output."""
    plain, asleep = (run(*stack.mpirun(ranks), *start, *command) for start in ([], EXEC))
    assert sorted(asleep.stdout.splitlines()) == sorted(plain.stdout.splitlines()) != []
    assert "lull:" not in asleep.stderr
    return sorted(plain.stdout.splitlines())


@pytest.mark.parametrize("threading", [[], ["threads"]])
def test_every_kind_of_wait_sleeps(stack, threading):
    done = run(*stack.mpirun(4), *EXEC, stack.program("programs/waits.cc"), *threading)
    assert done.stdout.splitlines()[-1] == "Win_fence" and "lull:" not in done.stderr


@pytest.mark.parametrize("ranks, threads", [(2, 1), (5, 1), (2, 2)])
def test_random_patterns_give_the_same_bits(stack, ranks, threads):
    command = [stack.program("programs/patterns.cc"), os.environ.get("SEED", ranks), 150, threads]
    if threads > 1:  # MPICH 5's own sums in shared memory then differ from run to run
        stack = stack.using(MPIR_CVAR_DEVICE_COLLECTIVES="none")
    plain = run(*stack.mpirun(ranks), *command)
    asleep = run(*stack.mpirun(ranks), *EXEC, "--report", *command)
    assert len(plain.stdout.split()) == ranks * threads
    assert sorted(asleep.stdout.split()) == sorted(plain.stdout.split())
    assert overslept_ms(asleep.stderr) < 250


@pytest.mark.parametrize("case, ranks, output", [
    ("early_worker", 4, "served 0 20 20\n"), ("run_ahead", 2, "sum 2\n"),
    ("passive_target", 2, "counted 1000\n"), ("child", 1, "Child\n"),
    ("request_access", 2, "got 213\n"), ("error_handler", 1, "1 error\n"),
    ("slow_reduction", 2, "reduced\n"),
    ("late_target", 2, "few naps\n"), ("busy_thread", 2, "not held up\n")])
def test_situations(stack, case, ranks, output):
    if case == "run_ahead" and stack.install == "intel":
        pytest.skip("its broadcasts synchronise, so this program hangs by itself")
    assert run(*stack.mpirun(ranks), *EXEC, stack.program("programs/plain_cases.c"), case).stdout == output


def test_a_receive_that_is_too_short_fails_as_it_did(stack):
    if stack == CHOSEN.get("intel-abi"):
        pytest.skip("it has a draft of the ABI, with another MPI_ERRORS_RETURN than our header's")
    same_either_way(stack, 2, stack.program("programs/plain_cases.c"), "truncate")


@pytest.mark.parametrize("way", ["throw", "longjmp"])
def test_an_error_handler_may_leave_the_call(stack, way):
    done = run(*stack.mpirun(2), *EXEC, stack.program("programs/escapes.cc"), way)
    assert done.stdout == "failed 1, polls slept 0\n"


@pytest.mark.parametrize("case", ["isendrecv", "partitioned"])
def test_calls_of_mpi_4(stack, case):
    done = run(*stack.mpirun(2), *EXEC, "--report", stack.program("programs/newer_calls.c"), case)
    if done.stdout == "lacking\n":
        pytest.skip("this MPI lacks them")
    assert done.stdout == "done\n" and overslept_ms(done.stderr) < 200


def test_a_job_that_survives_a_death_still_does(stack):
    if stack != CHOSEN.get("openmpi5"):
        pytest.skip("needs ULFM")
    done = run(*stack.mpirun(3, "--with-ft", "ulfm", "--mca", "async_mpi_finalize", 1),
               *EXEC, "--report", stack.program("programs/newer_calls.c"), "recover")
    assert done.stdout == "done\n" and overslept_ms(done.stderr) < 200


@pytest.mark.parametrize("way", ["probing", "yielding", "barrier", "pending"])
def test_polling_loops_sleep_if_asked(stack, way):
    command = [*stack.mpirun(3), *EXEC, "--sleep-in-polls", stack.program("programs/polls.c"), way, "asleep"]
    run("taskset", "-c", min(os.sched_getaffinity(0)), *command)


def test_polling_a_send_lets_its_receiver_sleep(stack):
    run(*stack.mpirun(3), *EXEC, stack.program("programs/polls.c"), "pending", "awake")


@pytest.mark.parametrize("binding", [77, 90, 2008])
def test_fortran(stack, folder, binding):
    if stack.standard_abi or (stack.install and binding > 77):
        pytest.skip("it has no such binding for this compiler")
    program = stack.compile(SOURCE / "tests/programs/hold.F90", folder / "a.out", f"-DBINDING={binding}",
                            "-fallow-argument-mismatch", "-Wl,--as-needed")
    assert sleeps_until_released(*stack.mpirun(2), *EXEC, program) == "got 42\n"


def test_behind_a_script(stack):
    sleeps_until_released(*stack.mpirun(2), *EXEC, "sh", "-c", 'env "$0" hold', stack.program("programs/plain_cases.c"))


def test_linked(stack, folder):
    flags = ["-Wl,--as-needed", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-Wl,--no-as-needed,-llull_wait"]
    program = stack.compile(SOURCE / "tests/programs/plain_cases.c", folder / "a.out", *flags)
    sleeps_until_released(*stack.mpirun(2), program, "hold")


@pytest.fixture
def python(stack):
    return stack.python or pytest.skip("it has no mpi4py")


def test_mpi4py(stack, python):
    script = """if True:
        import os
        from mpi4py.MPI import COMM_WORLD as world
        os.write(1, b"pid %d\\n" % os.getpid())
        world.send([input()], 1) if world.rank == 0 else print(world.recv())"""
    assert sleeps_until_released(*stack.mpirun(2), *EXEC, python, "-c", script) == "['42']\n"


def test_the_program_keeps_its_own_libraries(stack, python):
    script = """if True:
        import os
        from mpi4py.MPI import COMM_WORLD as world
        files = {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line and "liblull" not in line}
        os.write(1, f"{world.rank} of {world.allreduce(1)} {hash(tuple(sorted(files)))}\\n".encode())"""
    assert same_either_way(stack, 2, "env", "PYTHONHASHSEED=0", python, "-c", script)[1].startswith("1 of 2")


@pytest.mark.parametrize("loading", ["linked", "private"])
def test_functions_that_its_mpi_lacks_stay_absent(stack, folder, loading):
    (folder / "weak.c").write_text("""#include <dlfcn.h>\n#include <stdio.h>
        int MPI_Init(int*, char***), MPI_Finalize(void), MPI_Initialized(int*);
        __attribute__((weak)) int MPI_Send_c(), MPI_Isendrecv(), MPI_Comm_flush_buffer(), MPIX_Comm_ishrink();
        int main(void) {
          int ready; MPI_Initialized(&ready); MPI_Init(0, 0);
          printf("%d %d %d %d %d\\n", !MPI_Send_c, !MPI_Isendrecv, !MPI_Comm_flush_buffer, !MPIX_Comm_ishrink,
                 !dlsym(RTLD_DEFAULT, "MPI_Comm_flush_buffer") || MPI_Comm_flush_buffer);
          return MPI_Finalize(); }""")
    private = loading == "private"
    program = stack.compile(folder / "weak.c", folder / "weak", "-fPIC", *["-shared"] * private)
    load = ["/usr/bin/python3", "-c", "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).main())"]
    same_either_way(stack, 1, *load * private, program)


def test_the_master_of_schwimmbad(stack, python):
    if run(python, "-c", "import importlib.util as u; exit(not u.find_spec('schwimmbad'))", check=False).returncode:
        pytest.skip("needs schwimmbad")
    script = """if True:
        import time, schwimmbad
        with schwimmbad.MPIPool() as pool:
            start = time.process_time()
            pool.map(time.sleep, [0.5] * 9)
            print(time.process_time() - start, flush=True)"""
    plain, asleep = (run(*stack.mpirun(4), *EXEC, option, python, "-c", script)
                     for option in ("--report", "--sleep-in-polls"))
    assert "rank 0 spun for" in plain.stderr
    assert float(asleep.stdout.split()[0]) < float(plain.stdout.split()[0]) / 4
