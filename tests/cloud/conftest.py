import socket
from contextlib import contextmanager
from datetime import timedelta

import pytest

from memlib import Library
from memlib.clock import Clock
from tests.emulators.services import EMULATORS, folder_in


@pytest.fixture(params=EMULATORS)
def service(request, monkeypatch):
    """Each emulator in turn, with nobody logged in."""
    with EMULATORS[request.param]() as emulator:
        for name, value in emulator.environment.items():
            monkeypatch.setenv(name, value)
        yield emulator


@pytest.fixture
def cloud(service, home):
    """Each emulator in turn, logged in."""
    service.log_in(home / "memlib")
    return service


@pytest.fixture
def remote(cloud):
    """The node ID of the `Memory` folder of a new library on the emulator, which is the default one."""
    project = cloud.files.add(cloud.root, "Notes").id
    Library.init(cloud.location(project))
    return folder_in(cloud, project, "Memory")


@pytest.fixture
def offline(cloud, monkeypatch):
    """Inside this, the service's address is a loopback port that the test holds and does not listen on."""

    @contextmanager
    def disconnected():
        with socket.socket() as unused, monkeypatch.context() as patch:
            unused.bind(("127.0.0.1", 0))
            for name in cloud.environment:
                patch.setenv(name, f"http://127.0.0.1:{unused.getsockname()[1]}")
            yield

    return disconnected


@pytest.fixture
def no_waiting(monkeypatch):
    """Every clock skips ahead instead of sleeping, for a service that fails but does not lag. Gives the sleeps."""
    skipped, now = [], Clock.now
    monkeypatch.setattr(Clock, "sleep", lambda _, seconds: skipped.append(seconds))
    monkeypatch.setattr(Clock, "now", lambda clock: now(clock) + timedelta(seconds=sum(skipped)))
    return skipped
