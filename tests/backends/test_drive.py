"""The contract on Google Drive's emulator, and the fixtures of the other Drive tests."""

import pytest

from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.retry import RetryingStore
from memlib.backends.drive.api import DriveApi
from memlib.backends.drive.store import DriveStore
from memlib.clock import Clock
from tests.backends.contract import StoreContract
from tests.emulators.drive import DriveEmulator


@pytest.fixture
def drive(home, monkeypatch):
    with DriveEmulator() as emulator:
        for name, value in emulator.environment.items():
            monkeypatch.setenv(name, value)
        emulator.log_in(home)
        yield emulator


@pytest.fixture
def bare(drive, home):
    return DriveStore(DriveApi(Vault("gdrive", home)), drive.files.add(drive.root, "scratch").id)


@pytest.fixture
def store(bare):
    return RetryingStore(bare, Clock())


class TestDrive(StoreContract):
    pass
