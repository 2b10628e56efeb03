from contextlib import nullcontext

import pytest

from fleets import two_workers
from whyforget.cluster.connecting import connected


@pytest.fixture(scope="session")
def address():
    with two_workers() as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def workers(address):
    with connected(address, nullcontext) as found:
        yield found
