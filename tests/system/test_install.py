"""Programs built outside the checkout, against an install."""

import os
import shutil

from harness.processes import BUILD, SOURCE, as_user, mpirun, run


def test_pkg_config_and_a_plain_mpirun_as_an_ordinary_user(prefix, folder, no_broker):
    shutil.copy(SOURCE / "examples/roll_call.c", folder)
    flags = run("pkg-config", "--cflags", "--libs", "lull-mpi",
                env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout.split()
    run("mpicc.openmpi", "-std=c99", "-Wall", "-Wpedantic", "-Werror", "roll_call.c", *flags, cwd=folder)
    user = as_user(65534) if os.geteuid() == 0 else []
    done = run(*user, *mpirun(2), "./a.out", cwd=folder, env=no_broker)
    assert done.stdout == "rank 1 says: 1 x 7 = 7\n"


def test_a_prefix_can_move_and_needs_no_checkout(root, folder, no_broker):
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    (folder / "first").rename(moved := folder / "second")
    script = f"""
        mount -t tmpfs tmpfs {BUILD}; mount -t tmpfs tmpfs {SOURCE}
        export PKG_CONFIG_PATH={moved}/lib/pkgconfig
        mpicc.openmpi {moved}/share/doc/lull/examples/farm.c $(pkg-config --cflags --libs lull-mpi)
        exec "$@" {moved}/bin/lull exec ./a.out"""
    done = run("unshare", "--mount", "sh", "-ec", script, "sh", *as_user(65534), *mpirun(2), cwd=folder, env=no_broker)
    assert done.stdout.startswith("area 1.50")


def test_cmake_package(prefix, folder, broker):
    shutil.copy(SOURCE / "examples/server.cc", folder)
    (folder / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(App CXX)
        set(CMAKE_CXX_STANDARD 20)
        find_package(Lull 0.1 REQUIRED)
        add_executable(server server.cc)
        target_link_libraries(server Lull::mpi)""")
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder)
    run("cmake", "--build", "out", cwd=folder)
    assert "dealt 20 numbers" in run(*mpirun(3), folder / "out/server", env=broker.env).stdout


def test_the_library_shows_only_the_c_api(prefix):
    symbols = run("nm", "-D", "--defined-only", "-j", prefix / "lib/liblull.so").stdout.split()
    assert symbols and all(symbol.startswith("lull_") for symbol in symbols)
