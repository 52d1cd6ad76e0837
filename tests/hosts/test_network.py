"""The port between daemons: when it is open, where, and to whom."""

import base64
import contextlib
import hashlib
import re
import socket
import ssl

import pytest
from harness.processes import BUILD, mpirun, run, wait_until

LULL = BUILD / "bin/lull"


def secret_of(cluster):
    """It is field 5 of the invitation's Home, and the timeout of 6 s follows as field 6."""
    [secret] = re.findall(rb"\x2a\x20(.{32})\x30\x06", cluster.invitation.read_bytes(), re.S)
    return secret


def test_a_port_is_open_only_while_a_job_spans_nodes(cluster, served):
    home = served[0]
    home.member("create", "alone")
    assert home.ports() == []
    ranks = cluster.launch(*served[:2], job="j")
    guest = home.member("connect", "j")
    assert [len(host.ports()) for host in served] == [1, 0, 0]
    assert [rank("detach") for rank in ranks] == ["ok", "ok"]
    wait_until(lambda: not home.ports())
    assert guest("sync") == "ok"


def test_the_secret_is_shown_nowhere(cluster, hosts):
    cluster.launch(*hosts[:2])
    secret = secret_of(cluster)
    for host in hosts[:2]:
        shown = run(*host.enter, "sh", "-c", f"{LULL} status; {LULL} status --json; "
                    "cat /tmp/lull-0/*.log /proc/[0-9]*/cmdline", encoding="latin-1").stdout
        assert "host1" in shown and "lulld" in shown
        forms = [secret, secret.hex().encode(), base64.b64encode(secret)]
        assert not [form for form in forms if form.decode("latin-1") in shown]


def handshake(address, name, context):
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    with context.wrap_socket(socket.create_connection(address), server_hostname=name) as tls:
        tls.sendall(b"\2\0\0\0\x38\1")  # a frame that asks for the status
        return tls.recv(100)


def other_key(cluster, context):
    pem = cluster.folder / "other.pem"
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=other",
        "-keyout", pem, "-out", pem)
    context.load_cert_chain(pem)
    return context


def test_a_caller_without_the_secret_gets_nothing(cluster, served):
    boss, worker = cluster.launch(*served[:2])
    address = (served[0].address, *served[0].ports())
    with pytest.raises(ssl.SSLError, match="UNRECOGNIZED_NAME"):
        handshake(address, "host1", ssl.create_default_context())
    overheard = hashlib.sha256(secret_of(cluster)).hexdigest()[:32]
    for context in (ssl.create_default_context(), other_key(cluster, ssl.create_default_context())):
        with pytest.raises((ssl.SSLError, ConnectionError)):
            handshake(address, overheard, context)
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]


def test_silent_callers_are_dropped_and_keep_nobody_out(cluster, served):
    boss = served[0].member("launch", "-", 2, cluster.invitation)
    address = (served[0].address, *served[0].ports())
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(500)]
        worker = served[1].member("rank", cluster.invitation, 1)
        assert [boss("submit q x"), worker("take q")] == ["ok", "x"]
        assert {caller.recv(1) for caller in callers} == {b""}


def test_a_home_with_another_key_is_refused(cluster, served):
    served[0].member("launch", "-", 2, cluster.invitation)
    [port] = served[0].ports()
    served[0].end("member")
    wait_until(lambda: not served[0].ports())
    other_key(cluster, ssl.create_default_context())
    served[0].start("openssl", "s_server", "-quiet", "-port", port, "-cert", cluster.folder / "other.pem")
    wait_until(lambda: f":{port}" in served[0].run("ss", "-ltn").stdout)
    error = served[1].start_member("rank", cluster.invitation, 1).hear()
    assert "10.77.0.1 (what listens there is not this job's home)" in error


def add_interface(host, name, address):
    host.run("ip", "link", "add", name, "up", "type", "veth")
    host.run("ip", "address", "add", address, "dev", name)


def test_useless_interfaces_do_no_harm(cluster, hosts):
    add_interface(hosts[0], "storage", "10.77.0.200/32")
    add_interface(hosts[0], "six", "fd00::1/64")
    for host in hosts[:2]:
        add_interface(host, "docker0", "172.17.0.1/16")
    boss, worker = cluster.launch(*hosts[:2])
    assert [boss("submit q x"), worker("take q")] == ["ok", "x"]


def test_admins_fix_the_ports_and_the_interface(cluster, hosts):
    add_interface(hosts[0], "storage", "10.9.0.1/24")
    hosts[0].start_daemon("--ports", "7001-7002", "--interface", "eth0")
    for _ in range(2):
        cluster.launch(*hosts[:2])
    assert sorted(hosts[0].ports()) == [7001, 7002]
    assert "%eth0" in hosts[0].run("ss", "-ltn").stdout and b"10.9.0.1" not in cluster.invitation.read_bytes()
    assert "from 7001 to 7002" in hosts[0].start_member("launch", "-", 2, cluster.invitation).hear()


@pytest.mark.parametrize("interface, cause", [
    ("storage", "cannot reach the job's home, host1, on TCP port 7001 at 10.9.0.1 (Network is unreachable)"),
    ("silent", "at 10.77.0.99 (Connection timed out)"),
    ("typo", "no interface named typo")])
def test_an_unreachable_home_fails_the_attach_on_every_rank(hosts, interface, cause):
    add_interface(hosts[0], "storage", "10.9.0.1/24")
    add_interface(hosts[0], "silent", "10.77.0.99/32")
    for host in hosts[1:]:
        host.run("ip", "neigh", "add", "10.77.0.99", "lladdr", "02:00:00:00:00:99", "dev", "eth0")
    hosts[0].start_daemon("--interface", interface, "--ports", "7001")
    lines = run(*mpirun(4), BUILD / "tests/programs/attach_cases", "codes", timeout=30).stdout.splitlines()
    assert [line.startswith("code 5") and cause in line for line in lines] == [True] * 4, lines


@pytest.mark.parametrize("slow", [False, True])
def test_the_limit_on_connections_is_exact_and_named(cluster, hosts, slow):
    """On a slow link, a node's first request reaches the home well after its handshake."""
    for host in hosts[1:] if slow else []:
        host.run("tc", "qdisc", "add", "dev", "eth0", "root", "tbf",  # a packet every 32 ms
                 "rate", "400kbit", "mpu", 1600, "burst", 1700, "limit", 100000)
    hosts[0].start_daemon("--max-user-connections", 2)
    hosts[0].member("launch", "-", 3, cluster.invitation)
    hosts[1].member("rank", cluster.invitation, 1)
    assert "--max-user-connections" in hosts[2].start_member("rank", cluster.invitation, 2).hear()
