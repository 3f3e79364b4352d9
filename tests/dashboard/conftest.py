import subprocess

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


@pytest.fixture
def pushed(memory, tmp_path):
    """A function that pushes the library's folder to a git remote, and returns that."""
    origin = tmp_path / "origin.git"

    def git(*arguments):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        subprocess.run(["git", *identity, *arguments], cwd=memory.parent, check=True, capture_output=True)

    def push():
        for step in (("add", "."), ("commit", "-m", "Notes"), ("push", origin, "main")):
            git(*step)
        return origin

    git("init", "--initial-branch=main")
    git("init", "--initial-branch=main", "--bare", origin)
    return push
