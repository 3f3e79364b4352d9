"""The account of health in a cloud, where the store may be out of reach."""

import pytest

from memlib import Library, TryLater
from tests.commands.test_health import BINARY, HELD, kinds


def test_a_held_file_is_set_aside_and_a_lapsed_login_then_heads_the_account(cloud, remote):
    library = Library.open()
    store = library._store
    store.create(store.root, HELD, BINARY)
    assert kinds(library) == ["held"]
    assert library.set_aside(HELD).moved_to in [each.name for each in library.list(archived=True)]
    assert not kinds(library)
    cloud.grants.revoke()
    library = Library.open(check=False)
    library.file("health", long="[stated] medicine: statin")
    assert kinds(library) == ["login", "offline", "queued"] and library.health().unchecked
    with pytest.raises(TryLater, match="memlib login"):
        library.doctor()
