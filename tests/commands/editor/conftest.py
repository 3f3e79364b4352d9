import pytest

STATE = [
    "Tiles: 40 boxes ordered",
    "Grout: 12 bags ordered",
    "[inferred] the leak is under the sink",
    "Waiting for the electrician's quote",
    "The stopcock is behind the dishwasher",
]


@pytest.fixture
def kitchen(watched, clock):
    """A library on the test's clock, with the five items of `STATE` and one line on record."""
    library = watched()
    library.file("kitchen", long="The worktop is beech", short=STATE)
    library.absorb()
    clock.sleep(3600)
    return library
