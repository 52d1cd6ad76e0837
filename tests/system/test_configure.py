"""Each option of the build configures, and the manual names them all."""

import re
import shutil

import pytest
from harness.processes import SOURCE, run

DOCUMENTED = re.findall(r"`(-D\w+=[^`]*)`", (SOURCE / "docs/installing.md").read_text())


def test_every_option_is_documented():
    options = re.findall(r"^(?:option|set)\((LULL_\w+)", (SOURCE / "CMakeLists.txt").read_text(), re.M)
    assert set(options) <= {setting[2:].partition("=")[0] for setting in DOCUMENTED}


@pytest.mark.parametrize("setting", DOCUMENTED)
def test_option(setting, tmp_path):
    setting = setting.replace("/path/to/mpicc", shutil.which("mpicc.mpich"))
    tests = [] if "LULL_TESTS" in setting else ["-DLULL_TESTS=ON"]
    done = run("cmake", "-S", SOURCE, "-B", tmp_path, "-G", "Ninja", setting, *tests)
    assert "Manually-specified variables were not used" not in done.stderr
