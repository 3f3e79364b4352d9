import pytest

from memlib.backends import open_store
from tests.stores.contract import StoreContract


class TestFolder(StoreContract):
    @pytest.fixture
    def store(self, tmp_path, home):
        return open_store(str(tmp_path), home)
