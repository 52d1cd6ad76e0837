"""The MPIs that the drop-in is tested on, and how to build and start a program with each.

Debian's two are the default. STACKS names others, or is "all"; tests/stacks.sh installs them.
"""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from .processes import BUILD, SOURCE, Word, mpirun, run

CONDA = Path(os.environ.get("CONDA_STACKS", BUILD / "stacks"))
NETWORK = "eth0" if "TEST_HOSTS" in os.environ else "lo"


@dataclass(frozen=True)
class Stack:
    family: str  # "openmpi" or "mpich", for the launcher's options
    install: str = ""  # a folder of CONDA, or empty for Debian's
    settings: dict[str, str] = field(default_factory=dict)
    headers: str = ""  # another install's, if it has none
    standard_abi: bool = False

    def tool(self, name: str) -> Word:
        return CONDA / self.install / "bin" / name if self.install else f"{name}.{self.family}"

    def mpirun(self, ranks: int, *options: Word) -> list[Word]:
        return ["env", *(f"{name}={value}" for name, value in self.settings.items()),
                *mpirun(ranks, *options, mpi=self.family, launcher=self.tool("mpiexec"))]

    def compile(self, source: Path, output: Path, *flags: Word) -> Path:
        """With Debian's compilers."""
        compiler = {".c": "cc", ".cc": "c++"}.get(source.suffix, "gfortran")
        command: list[Word] = [self.tool({"cc": "mpicc", "c++": "mpicxx"}.get(compiler, "mpifort"))]
        libraries: list[str] = []
        if self.install:
            lib = CONDA / self.install / "lib"
            command = [compiler, f"-I{CONDA / (self.headers or self.install)}/include"]
            fortran = {"mpich": ["mpifort"], "openmpi": ["mpi_usempif08", "mpi_usempi_ignore_tkr", "mpi_mpifh"]}
            names = fortran[self.family] * (compiler == "gfortran") + ["mpi" + "_abi" * self.standard_abi]
            libraries = ["-DMPI_ABI"] * self.standard_abi + [f"-L{lib}", f"-Wl,-rpath,{lib}"]
            libraries += [f"-l{name}" for name in names]
        run(*command, "-O2", "-w", *["-std=c++20"] * (compiler == "c++"), source, *flags, *libraries, "-o", output)
        return output

    def program(self, source: str) -> Path:
        """Builds a file of tests/, unless that is done."""
        path = SOURCE / "tests" / source
        built = BUILD / "tests/stacks" / ((self.install or self.family) + "-abi" * self.standard_abi) / path.stem
        if not built.exists() or built.stat().st_mtime < path.stat().st_mtime:
            built.parent.mkdir(parents=True, exist_ok=True)
            self.compile(path, built.with_suffix(f".{os.getpid()}")).rename(built)
        return built

    @property
    def python(self) -> Path | None:
        """One that has mpi4py for this MPI."""
        if self.standard_abi or self.install == "mvapich":
            return None
        if self.install:
            return CONDA / self.install / "bin/python"
        return Path("/usr/bin/python3") if self.family == "openmpi" else None

    def using(self, **settings: str) -> "Stack":
        return replace(self, settings=self.settings | settings)


def open_mpi(name: str, stack: Stack) -> dict[str, Stack]:
    return {name: stack,
            f"{name}-ucx": stack.using(OMPI_MCA_pml="ucx", OMPI_MCA_pml_ucx_tls="any", OMPI_MCA_pml_ucx_devices="any",
                                       OMPI_MCA_opal_common_ucx_tls="any", OMPI_MCA_opal_common_ucx_devices="any"),
            f"{name}-ofi": stack.using(OMPI_MCA_pml="cm", OMPI_MCA_mtl="ofi", SIMPLE_RECEIVES="1",
                                       FI_PROVIDER="tcp;ofi_rxm",
                                       OMPI_MCA_mtl_ofi_provider_include="tcp;ofi_rxm",
                                       OMPI_MCA_opal_common_ofi_provider_include="tcp;ofi_rxm")}


def mpich(name: str, stack: Stack) -> dict[str, Stack]:
    return {f"{name}-{network}": stack.using(MPIR_CVAR_CH4_NETMOD=network, FI_PROVIDER="tcp")
            for network in ("ucx", "ofi")}


INTEL = Stack("mpich", "intel", headers="mpich4").using(
    I_MPI_ROOT=f"{CONDA}/intel", FI_PROVIDER_PATH=f"{CONDA}/intel/lib", LD_LIBRARY_PATH=f"{CONDA}/intel/lib")
ALL = {
    **open_mpi("openmpi", Stack("openmpi")),
    "mpich": Stack("mpich"),
    **open_mpi("openmpi5", Stack("openmpi", "openmpi5").using(OMPI_MCA_btl_tcp_if_include=NETWORK)),
    **mpich("mpich4", Stack("mpich", "mpich4")),
    **mpich("mpich5", Stack("mpich", "mpich5")),
    **mpich("mpich5-abi", Stack("mpich", "mpich5", standard_abi=True)),
    "intel": INTEL,
    "intel-shm": INTEL.using(I_MPI_FABRICS="shm"),
    "intel-abi": replace(INTEL, headers="mpich5", standard_abi=True).using(SIMPLE_RECEIVES="1"),
    "mvapich": Stack("mpich", "mvapich").using(FI_PROVIDER="tcp"),
}
NAMES = os.environ.get("STACKS", "openmpi mpich").split()
CHOSEN = ALL if NAMES == ["all"] else {name: ALL[name] for name in NAMES}
