import pytest

from tests.view.life import Life


@pytest.fixture(params=[False, True], ids=["one pass at the end", "a pass after each note"])
def life(request, memory):
    return Life(memory, eager=request.param)
