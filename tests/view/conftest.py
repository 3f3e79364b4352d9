import pytest

from tests.view.life import Life


@pytest.fixture(
    params=[False, pytest.param(True, marks=pytest.mark.slow)], ids=["one pass at the end", "a pass after each note"]
)
def life(request, memory):
    return Life(memory, eager=request.param)
