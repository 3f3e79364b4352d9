import pytest

from tests.dashboard.serving import served


@pytest.fixture
def lived_in(library):
    """A library with one pass behind it, and one addendum waiting."""
    library.file("garden", title="Beds", long=["[stated] bed_height: 45 cm", "No weedkiller."], short="Seeds: ordered")
    library.absorb()
    library.file("kitchen", title="Tiles", long="[stated] tile_colour: sage green", short="Worktop: measured")
    return library


@pytest.fixture
def client(library):
    with served(library) as client:
        yield client
