"""The contract suite on a real account: `pytest tests/backends/real_account.py --account LOCATION`.

The name of this file keeps it out of an ordinary run.
"""

import os

import pytest

from memlib.backends import open_store
from memlib.local.folders import data_home
from tests.backends.contract import StoreContract, lists


@pytest.fixture(autouse=True)
def home():
    """In the place of the scratch home, since the user's own login is needed."""


@pytest.fixture(scope="module")
def scratch(pytestconfig):
    location = pytestconfig.getoption("account")
    if not location:
        pytest.exit("Say where to work, as in --account gdrive:/memlib-scratch")
    account = open_store(location, data_home(), create=True)
    folder = account.make_folder(account.root, f"memlib-contract-{os.urandom(4).hex()}")
    yield account.within(folder)
    account.trash(folder)


class TestRealAccount(StoreContract):
    @pytest.fixture
    def store(self, scratch):
        store = scratch.within(scratch.make_folder(scratch.root, os.urandom(4).hex()))
        lists(store, store.root)
        return store
