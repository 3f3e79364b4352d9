"""The store contract on OneDrive, through real HTTP to the emulator."""

import pytest

from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.retry import RetryingStore
from memlib.backends.onedrive.api import Graph
from memlib.backends.onedrive.store import OnedriveStore
from memlib.clock import Clock
from tests.backends.contract import StoreContract
from tests.emulators.onedrive import OnedriveEmulator


@pytest.fixture
def emulator(home, monkeypatch):
    with OnedriveEmulator() as emulator:
        for name, value in emulator.environment.items():
            monkeypatch.setenv(name, value)
        emulator.log_in(home)
        yield emulator


@pytest.fixture
def bare(emulator, home):
    folder = emulator.files.add(emulator.root, "scratch")
    return OnedriveStore(Graph(Vault("onedrive", home)), emulator.location(folder.id).removeprefix("onedrive:"))


@pytest.fixture
def store(bare):
    return RetryingStore(bare, Clock())


class TestOnedrive(StoreContract):
    pass
