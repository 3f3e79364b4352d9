"""Clients file notes while their tokens refresh, passes run, and the server is killed and restarted.

    python -m tests.remote.load [--clients 8] [--notes 400] [--kills 6]

It fails unless each acknowledged note is in the record once, every grant is still good, and the server's output has no
token, code or note in it. A client sends a request again until it gets an answer, as a host does.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

from memlib import Library
from tests.remote.serving import Site, answer, free_port, process
from tests.support import text

NOTES_BETWEEN_REFRESHES = 5


class Load:
    """One run's clients, and what they have seen."""

    def __init__(self, site):
        self.site, self.events, self.filed, self.secrets = site, [], [], []

    def sign_in(self, name):
        client, pairing = self.site.client(name), self.site.grants.pair()
        code = answer(self.site.submit(client.page(), code=pairing, access="write"))["code"]
        self.keep_secrets(client.exchange(code))
        self.secrets += [pairing, code]
        return client

    def keep_secrets(self, response):
        self.secrets += [response.json()["access_token"], response.json()["refresh_token"]]

    def patiently(self, send):
        deadline = time.monotonic() + 100
        while True:
            try:
                response = send()
            except requests.RequestException:
                assert time.monotonic() < deadline, "the server did not come back"
                time.sleep(0.1)
            else:
                assert response.ok, response.text
                return response

    def file(self, client, lines):
        for number, line in enumerate(lines):
            if number % NOTES_BETWEEN_REFRESHES == 0:
                self.refresh_twice_at_once(client)
            receipt = self.patiently(lambda line=line: client.call("memory_file", subject="garden", long=[line])).text
            assert '"text":"Saved' in receipt, receipt
            self.filed.append(line)
            if "no second copy" in receipt:
                self.events.append("repeats recognised")

    def refresh_twice_at_once(self, client):
        token = client.tokens["refresh_token"]
        with ThreadPoolExecutor() as pool:
            for response in pool.map(self.patiently, [lambda: client.refresh(token)] * 2):
                self.keep_secrets(response)
                self.events.append("refreshes")

    def absorb(self, client, filers):
        while not all(each.done() for each in filers):
            self.patiently(lambda: client.call("memory_absorb", reader="nobody"))
            time.sleep(0.5)


def run(memory, log, clients, notes, kills):
    """Make the run on the default library, whose folder is `memory`. Returns what happened, and how often."""
    port = free_port()
    load = Load(Site(f"http://127.0.0.1:{port}"))
    lines = [f"[stated] Bed {number} was dug with the mattock" for number in range(notes)]
    with ThreadPoolExecutor(clients + 1) as pool:
        for life in range(kills + 1):
            with process(load.site.origin, port, log, "--absorb"):
                if not life:
                    keeper, *others = signed_in = [load.sign_in(f"Client {n}") for n in range(clients + 1)]
                    filers = [pool.submit(load.file, each, lines[n::clients]) for n, each in enumerate(others)]
                    absorber = pool.submit(load.absorb, keeper, filers)
                while len(load.filed) < notes * (life + 1) / (kills + 1) and not all(each.done() for each in filers):
                    time.sleep(0.01)
                if life == kills:
                    for each in (*filers, absorber):
                        each.result()
                    assert all(each.refresh().ok and each.rpc().ok for each in signed_in)
                    assert keeper.rpc("tools/call", {"name": ["a mattock, where a name belongs"]}).json()["error"]
    library = Library.open(memory)
    counts = {"notes": len(load.filed), "kills": kills, "passes": len(library.log()), **Counter(load.events)}
    library.absorb()
    record, output = text(memory / "01-long-term.md"), text(log)
    not_once = {line: count for line in lines if (count := record.count(f"{line}\n")) != 1}
    assert not not_once, not_once
    assert not any(each in output for each in [*load.secrets, "mattock"]), output
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("clients", 8), ("notes", 400), ("kills", 6):
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMLIB_HOME"] = f"{scratch}/home"
        os.environ["MEMLIB_LIBRARY"] = location = Library.init(f"{scratch}/notes").location
        counts = run(Path(location), Path(scratch, "log"), **sizes)
    print(", ".join(f"{count} {name}" for name, count in counts.items()) + ". Each note is in the record once.")


if __name__ == "__main__":
    main()
