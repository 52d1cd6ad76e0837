"""The installed units, under a real systemd."""

import pytest
from harness.processes import BUILD, SOURCE, run


@pytest.mark.parametrize("manager", ["system", "user"])
def test_units(root, folder, manager):
    prefix = "/usr/local" if manager == "system" else "/home/tester/.local"
    run("cmake", "--install", BUILD, "--prefix", prefix, env={"DESTDIR": str(folder)})
    run("cp", SOURCE / "tests/system/under_systemd.sh", SOURCE / "examples/roll_call.c",
        SOURCE / "examples/ready.c", folder)
    run(SOURCE / "tests/rigs/with-systemd.sh", "--journal", *["--user"] * (manager == "user"),
        "./under_systemd.sh", manager, prefix, cwd=folder)
