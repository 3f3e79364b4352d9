"""The Dropbox backend, through the real SDK against the emulator."""

import pytest

from memlib.backends.cloud.retry import Retrying
from memlib.backends.dropbox.account import Account
from memlib.backends.dropbox.store import DropboxStore
from memlib.clock import Clock
from tests.emulators.dropbox import DropboxEmulator
from tests.stores.contract import StoreContract


@pytest.fixture
def emulator(home, monkeypatch):
    with DropboxEmulator() as emulator:
        for name, value in emulator.environment.items():
            monkeypatch.setenv(name, value)
        emulator.log_in(home / "memlib")
        yield emulator


@pytest.fixture
def bare(emulator, home):
    return DropboxStore(Account(home / "memlib"), emulator.files.add(emulator.root, "Scratch").id)


@pytest.fixture
def store(bare):
    return Retrying(bare, Clock())


class TestDropbox(StoreContract):
    pass
