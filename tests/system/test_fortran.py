"""The Fortran module, as installed."""

import pytest
from harness.processes import SOURCE, mpirun, run


def compile_with(prefix, folder, compiler, package, *sources):
    flags = run("pkg-config", "--cflags", "--libs", package,
                env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout.split()
    run(compiler, *sources, *flags, cwd=folder)
    return folder / "a.out"


def test_every_call(prefix, folder, broker):
    program = compile_with(prefix, folder, "gfortran", "lull-fortran", "-fopenmp",
                           SOURCE / "tests/programs/whole_api.f90")
    done = run(program, env=broker.env, check=False)
    assert (done.stdout, done.returncode) == ("all well\n", 3), done.stderr
    assert "lull: task 7 is not held" in done.stderr


@pytest.mark.parametrize("mpi, package", [("openmpi", "lull-fortran"), ("mpich", "lull-fortran-mpich")])
@pytest.mark.parametrize("sources, output", [
    (["tests/programs/old_style.f"], "3.0\n"),
    (["examples/sweep_model.f90", "examples/sweep.f90"], "49 cases solved")])
def test_both_kinds_of_communicator(prefix, folder, broker, mpi, package, sources, output):
    program = compile_with(prefix, folder, f"mpifort.{mpi}", package, *(SOURCE / path for path in sources))
    assert output in run(*mpirun(3, mpi=mpi), program, env=broker.env).stdout


def test_the_installed_source_builds(prefix, folder, broker):
    sources = [prefix / f"include/lull/fortran/lull{part}.f90" for part in ("_c", "_arguments", "_api", "")]
    program = compile_with(prefix, folder, "mpifort.openmpi", "lull-mpi", *sources,
                           prefix / "include/lull/fortran/lull_strides.c",
                           SOURCE / "tests/programs/old_style.f")
    assert run(*mpirun(2), program, env=broker.env).stdout == "3.0\n"
