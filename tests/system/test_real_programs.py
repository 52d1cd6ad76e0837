"""Programs from Debian give the same results under `lull exec`."""

import re
import shutil
from pathlib import Path

import pytest
from harness.processes import BUILD, mpirun, run


def same_either_way(ranks, observe, mpi="openmpi"):
    """`observe` runs a program with the launcher that it is given, and returns what it found."""
    plain = observe(mpirun(ranks, mpi=mpi))
    assert plain and observe([*mpirun(ranks, mpi=mpi), BUILD / "bin/lull", "exec"]) == plain
    return plain


def test_ffindex(folder):
    (folder / "in").mkdir()
    for number in range(50):
        (folder / f"in/{number}").write_text(f"entry {number}\n")
    run("ffindex_build", "-s", "data", "index", "in", cwd=folder)

    def observe(launcher):
        run(*launcher, "ffindex_apply_mpi", "data", "index", "-d", "out", "-i", "out.index", "--",
            "tr", "a-z", "A-Z", cwd=folder)
        entries = sorted((folder / "out").read_text().split("\0"))
        for path in folder.glob("out*"):
            path.unlink()
        return entries

    assert "ENTRY 49\n" in same_either_way(3, observe)


def test_mumps():
    matrix = Path("/usr/lib/mumps/input_simpletest_real").read_text()
    same_either_way(3, lambda launcher: run(*launcher, "/usr/lib/mumps/dsimpletest", stdin=matrix)
                    .stdout.split("Solution is")[1].split()[:5])


@pytest.mark.parametrize("mpi, ranks", [("openmpi", 4), ("mpich", 2)])
def test_scalapack(folder, mpi, ranks):
    [tests] = Path("/usr/lib").glob(f"*/scalapack/{mpi}-tests")
    shutil.copy(tests / "LU.dat", folder)

    def observe(launcher):
        rows = [line.split() for line in run(*launcher, tests / "xdlu", cwd=folder).stdout.splitlines()]
        return [row[:8] + row[-1:] for row in rows if row[:1] == ["WALL"]]  # without the times

    assert {row[-1] for row in same_either_way(ranks, observe, mpi)} == {"PASSED"}


def test_hpcc(folder):
    shutil.copy("/usr/share/doc/hpcc/examples/_hpccinf.txt", folder / "hpccinf.txt")

    def observe(launcher):
        (folder / "hpccoutf.txt").unlink(missing_ok=True)
        run(*launcher, "hpcc", cwd=folder)
        return re.findall(r"^(?:Success|HPL_RnormI|PTRANS_residual|MPIRandomAccess_Errors)=.*",
                          (folder / "hpccoutf.txt").read_text(), re.M)

    assert "Success=1" in same_either_way(4, observe)
