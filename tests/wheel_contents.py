"""`python -m tests.wheel_contents WHEEL` fails unless the wheel holds all the source and templates, and no more."""

import sys
from pathlib import Path
from zipfile import ZipFile

TOP = Path(__file__).parent.parent


def expected():
    """The path in the wheel of every file that the package is made of."""
    return {
        prefix + path.relative_to(TOP).as_posix()
        for folder, prefix in (("memlib", ""), ("backends", "memlib/"), ("templates", "memlib/"))
        for path in (TOP / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }


def differences(wheel):
    with ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    return [f"{'unexpected' if name in held else 'missing'}: {name}" for name in sorted(held ^ expected())]


if __name__ == "__main__":
    sys.exit("\n".join(differences(sys.argv[1])) or None)
