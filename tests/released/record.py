"""Write the recordings for whichever memlib Python imports.

    python -m tests.released.record scenario

Record the scenario again after changing behaviour on purpose, and read the diff before committing it.
The others hold what was released: `surface` and `installed` may only gain lines, and no line of `seals` may change.
To record an earlier version, copy this folder into a checkout of it, and run this there.
"""

import argparse
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import memlib

RECORDINGS = Path(__file__).with_name("recordings")
HEADING = "=== "


def write(path, sections):
    """Write named lists of lines as a text that a person can read and a diff can show."""
    text = "\n".join("".join(f"{line}\n" for line in [HEADING + name, *lines]) for name, lines in sections.items())
    path.write_bytes(text.encode())


def read(path):
    sections = f"\n{path.read_bytes().decode()}".split(f"\n{HEADING}")[1:]
    return {name: lines for name, *lines in (section.rstrip("\n").split("\n") for section in sections)}


def released(name):
    return read(RECORDINGS / f"{name}.txt")


def current(name, folder):
    """Record this memlib in a process of its own, and return the recording."""
    arguments = [sys.executable, "-m", __name__, name, "--into", folder]
    done = subprocess.run(arguments, cwd=Path(__file__).parents[2], capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0, done.stderr
    return read(folder / f"{name}.txt")


def is_implied(promise, lines):
    """Whether these lines keep a promise. A field that was recorded with no type may have any."""
    return promise in lines or any(line.startswith((f"{promise}:", f"{promise}.", f"{promise}[]")) for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=["scenario", "surface", "installed", "seals"])
    parser.add_argument("--into", type=Path, default=RECORDINGS, metavar="FOLDER")
    given = parser.parse_args()
    path = given.into.resolve() / f"{given.name}.txt"
    write(path, import_module(f"tests.released.{given.name}").recording())
    print(f"Recorded {Path(memlib.__file__).parent} in {path}")


if __name__ == "__main__":
    main()
