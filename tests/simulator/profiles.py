"""What each backend guarantees, and so which faults it is open to."""

from dataclasses import dataclass

from memlib.backends.store import Traits


@dataclass(frozen=True)
class Profile:
    name: str
    traits: Traits
    local: bool = False
    """A folder keeps no hash. A replace compares and then renames, under a lock that only memlib takes."""
    replicas: int = 1
    conflict_names_collide: bool = False
    cloned: bool = False
    """Each machine reads what it last fetched, and every write is checked against the remote."""
    moves_change_versions: bool = False
    create_overwrites: bool = False
    replace_is_blind: bool = False
    """No backend has these two. They are for showing that the simulator can fail."""

    @property
    def cloud(self):
        """Reads may lag and go backwards, requests may land late, and memlib retries them."""
        return self.traits.stable_ids


_PATHS = Traits(stable_ids=False, exclusive_create=True, lag=2.0)
_IDS = Traits(stable_ids=True, exclusive_create=True, lag=20)

PROFILES = (
    Profile("folder", _PATHS, local=True),
    Profile("synced", _PATHS, local=True, replicas=2),
    Profile("git", Traits(stable_ids=False, exclusive_create=True, lag=0), cloned=True),
    Profile("gdrive", Traits(stable_ids=True, exclusive_create=False, lag=20)),
    Profile("onedrive", _IDS),
    Profile("dropbox", _IDS, moves_change_versions=True),
    Profile("syncthing", _PATHS, local=True, replicas=3, conflict_names_collide=True),
)
