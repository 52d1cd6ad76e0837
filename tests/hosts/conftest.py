"""These tests run on the head of tests/rigs/with-hosts.sh, with three hosts."""

import pytest
from harness.cluster import Cluster


@pytest.fixture
def cluster():
    with Cluster(LULLD_HOST_TIMEOUT="6") as fresh:
        yield fresh


@pytest.fixture
def hosts(cluster):
    """With no daemon, so that clients start private ones."""
    return cluster.hosts


@pytest.fixture
def served(hosts):
    """Each with a daemon."""
    for host in hosts:
        host.start_daemon()
    return hosts
