"""The emulators by name, and what tests do to their files behind memlib's back."""

from collections.abc import Mapping
from importlib import import_module


class _Emulators(Mapping):
    def __iter__(self):
        return iter(("drive", "onedrive", "dropbox"))

    def __len__(self):
        return 3

    def __getitem__(self, name):
        return getattr(import_module(f"tests.emulators.{name}"), f"{name.title()}Emulator")


EMULATORS = _Emulators()


def named(emulator, folder, name):
    [node] = [node for node in emulator.files.children(folder) if node.name == name]
    return node


def folder_in(emulator, folder, name):
    return named(emulator, folder, name).id


def upload(emulator, parent, path):
    """Put a folder on the emulator, and return its node's ID."""
    folder = emulator.files.add(parent, path.name).id
    for child in sorted(path.iterdir()):
        upload(emulator, folder, child) if child.is_dir() else emulator.files.add(
            folder, child.name, child.read_bytes()
        )
    return folder


def download(emulator, folder):
    """Every file below the folder, with its bytes, as `tests.support.tree` gives them."""
    files = {}
    for node in emulator.files.children(folder):
        if node.data is None:
            files |= {f"{node.name}/{name}": data for name, data in download(emulator, node.id).items()}
        else:
            files[node.name if node.name not in files else f"{node.name} {node.id}"] = node.data
    return files
