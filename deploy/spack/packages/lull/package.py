"""From a checkout:  spack repo add deploy/spack && spack dev-build lull@0.2.0"""

from spack.package import (  # type: ignore[import]
    CMakePackage, depends_on, license, variant, version)


class Lull(CMakePackage):  # type: ignore[misc]
    """Lets MPI programs sleep while they wait: a node daemon for task farms, and a drop-in."""

    has_code = False
    license("BSD-3-Clause")
    version("0.2.0")

    variant("fortran", default=True, description="Build the Fortran module")

    for tool in ("c", "cxx", "cmake@3.25:", "pkgconfig", "cli11@2:"):
        depends_on(tool, type="build")
    depends_on("fortran", type="build", when="+fortran")
    for library in ("abseil-cpp", "fmt@9:", "grpc@1.51: +codegen +shared", "mpi", "openssl@3:",
                    "protobuf@3.21:", "sqlite", "xxhash@0.8:"):
        depends_on(library)

    def cmake_args(self) -> list[str]:
        return [self.define("LULL_SYSTEMD", False), self.define("LULL_EXAMPLES", False),
                self.define_from_variant("LULL_FORTRAN", "fortran")]
