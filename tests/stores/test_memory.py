import pytest

from tests.stores.contract import StoreContract
from tests.stores.memory import MemoryStore


class TestMemory(StoreContract):
    @pytest.fixture(params=[(False, True), (True, True), (True, False)], ids=["paths", "ids", "duplicates"])
    def store(self, request):
        return MemoryStore(stable_ids=request.param[0], exclusive_create=request.param[1])
