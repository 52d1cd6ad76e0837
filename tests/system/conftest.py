import contextlib
import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from harness.broker import Broker
from harness.cluster import Cluster
from harness.processes import BUILD, SOURCE, run, status


@contextlib.contextmanager
def open_folder():
    """Every user may write to it, and its path is short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="lull-test-", dir="/tmp") as name:
        os.chmod(name, 0o1777)
        yield Path(name)


@pytest.fixture(scope="session")
def prefix():
    """An install that every user may run, with the test programs beside it."""
    with open_folder() as folder:
        run("cmake", "--install", BUILD, "--prefix", folder)
        (folder / "tests/programs").mkdir(parents=True)
        flags = run("pkg-config", "--libs", "lull", env={"PKG_CONFIG_PATH": f"{folder}/lib/pkgconfig"})
        run("c++", BUILD / "tests/programs/CMakeFiles/member.dir/member.cc.o", *flags.stdout.split(),
            "-o", folder / "tests/programs/member")
        yield folder


@pytest.fixture
def folder():
    with open_folder() as path:
        yield path


@pytest.fixture
def broker(folder, request):
    """On the head of with-hosts.sh, it stands for the private brokers of all hosts."""
    if "TEST_HOSTS" in os.environ:
        with Cluster() as cluster:
            yield cluster
        return
    with Broker(folder, "--shared", prefix=request.getfixturevalue("prefix")) as running:
        yield running
        assert running.process.poll() is None, running.log.read_text()


@pytest.fixture
def no_broker(folder):
    """An environment in which clients start a private broker, which is ended afterwards."""
    env = {"LULL_SOCKET": "", "TMPDIR": str(folder), "XDG_RUNTIME_DIR": str(folder),
           "XDG_STATE_HOME": str(folder / "state"), "HOME": str(folder)}
    yield env
    for socket in folder.glob("lull-*/lull.sock"):
        with contextlib.suppress(AssertionError, ProcessLookupError):
            os.kill(status({"LULL_SOCKET": str(socket)})["daemon"]["pid"], signal.SIGKILL)


@pytest.fixture
def root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture(scope="session")
def stubs(prefix):
    """Python's gRPC stubs, made from the installed .proto files, on the import path."""
    protos = prefix / "share/lull/proto"
    out = prefix / "stubs"
    out.mkdir()
    tools = Path(sys.executable).parent  # those that suit this Python's Protobuf
    run(tools / "protoc", f"-I{protos}", f"-I{SOURCE}/proto/grpc/health/v1", f"--python_out={out}",
        f"--grpc_out={out}", f"--plugin=protoc-gen-grpc={tools}/grpc_python_plugin",
        *protos.rglob("*.proto"), "health.proto")
    sys.path.append(str(out))
    return out
