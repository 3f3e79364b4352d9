"""Install fresh copies of the clients from npm, and run a first day with each in a box of its own."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.clients.box import run_in_box
from tests.clients.programs import CLIENTS

NEEDED = ("node", "npm", "git", "tmux", "unshare", "ip", "mount")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.clients", description=__doc__)
    parser.add_argument("--client", action="append", choices=list(CLIENTS), help="only this one; repeatable")
    parser.add_argument("--folder", type=Path, help="keep the copies, homes and requests here, and reuse the copies")
    arguments = parser.parse_args()
    if missing := [program for program in NEEDED if not shutil.which(program)]:
        sys.exit(f"This needs Linux, with these on PATH: {', '.join(missing)}.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.folder or Path(temporary)).resolve()
        failed = [name for name in arguments.client or CLIENTS if not passes(CLIENTS[name], folder)]
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)


def passes(client, folder):
    modules = folder / "npm/node_modules"
    if not (modules / client.package).exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", modules.parent, client.package], check=True)
    print(client.package, json.loads((modules / client.package / "package.json").read_bytes())["version"], flush=True)
    box = Path(tempfile.mkdtemp(prefix=f"{client.name}-", dir=folder))
    return run_in_box(box, modules / ".bin", ["-m", "tests.clients.day", client.name, str(box)]) == 0


main()
