from contextlib import nullcontext

import pytest

from whyforget.cluster.workers import connected, local_cluster


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as started:
        yield started


@pytest.fixture
def workers(address):
    with connected(address, nullcontext) as found:
        yield found
