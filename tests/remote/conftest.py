from datetime import UTC, datetime

import pytest

from tests.remote.serving import served
from tests.support import FakeClock


@pytest.fixture
def clock():
    """The server's clock. It starts at the real time, which the SDK also holds a code against."""
    return FakeClock(datetime.now(UTC))


@pytest.fixture
def site(memory, clock):
    """A server whose public address is never looked up or called: requests only name it in Host."""
    with served(memory, "https://memory.example", clock=clock) as site:
        yield site
