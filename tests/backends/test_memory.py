import pytest

from tests.backends.contract import StoreContract
from tests.backends.memory import MemoryStore


class TestMemory(StoreContract):
    @pytest.fixture(params=[(False, True), (True, True), (True, False)], ids=["paths", "ids", "duplicates"])
    def store(self, request):
        return MemoryStore(stable_ids=request.param[0], exclusive_create=request.param[1])
