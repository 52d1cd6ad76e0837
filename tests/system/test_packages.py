"""The Debian packages, from their build to an upgrade under a real systemd."""

import shutil

from harness.processes import SOURCE, run


def test_packages(root, folder):
    run(SOURCE / "deploy/debian/build.sh", folder, timeout=900)
    assert run("lintian", "--fail-on", "error,warning", *folder.glob("*.deb")).stdout == ""
    for path in ("tests/system/upgrade.sh", "examples/ready.c"):
        shutil.copy(SOURCE / path, folder)
    run(SOURCE / "tests/rigs/with-systemd.sh", "--journal", "./upgrade.sh", cwd=folder)
