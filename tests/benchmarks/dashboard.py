"""`python -m tests.benchmarks.dashboard`: every page on the worst day and on ten times that."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from memlib import Library
from tests.benchmarks.measure import MEMLIB, report
from tests.benchmarks.worst_day import build_worst_day
from tests.dashboard.serving import Client

ROUNDS = 40
PLAIN_PAGES = "home questions told health library state record waiting diff passes facts"


def with_facts(memory):
    """The worst day's keys name a kind of line, and so make no facts."""
    for path in memory.glob("*.md"):
        path.write_bytes(path.read_bytes().replace(b"] key_", b"] shelf_"))
    return memory


@contextmanager
def dashboard(memory):
    command = [*MEMLIB, "dashboard", "--library", memory]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield Client(process.stdout.readline().strip())
        finally:
            process.terminate()


def requests_for(memory, client):
    """By page, its address and any form."""
    library = Library.open(memory)
    fact = library.facts("garden").facts[0]
    words = " ".join(re.findall(r"\w{6,}", library.state()[0].items[0].text)[:3])
    queries = {name: {} for name in PLAIN_PAGES.split()}
    queries["subject"] = {"name": "garden"}
    queries |= {"file": {"name": "01"}, "fact": {"key": fact.key, "subject": fact.subject}, "search": {"q": words}}
    if rows := library.log():
        queries["accounting"] = {"id": rows[-1].pass_id}
    requests = {name: (client.address(name, **query), None) for name, query in queries.items()}
    return requests | {
        "library+archive": (client.address("library", archived="on"), None),
        "search+archive": (client.address("search", q=words, history="on"), None),
        "forgetting": (client.address("forgetting"), queries["fact"]),
    }


def seconds(client, request):
    start = time.perf_counter()
    reply = client.send(*request)
    elapsed = time.perf_counter() - start
    assert reply.status == 200, reply.text
    return elapsed


def after_a_change(memory, client, request):
    """The better of two, of which the first may have to build the search index."""
    times = []
    for _ in range(2):
        (memory / "02-short-term.md").touch()
        client.settle()
        times.append(seconds(client, request))
    return min(times)


def compare(memories):
    with dashboard(memories[0]) as small, dashboard(memories[1]) as large:
        sides = [(memories[0], small), (memories[1], large)]
        pages = [requests_for(*side) for side in sides]
        for name in pages[0]:
            first = [after_a_change(*side, each[name]) for side, each in zip(sides, pages, strict=True)]
            # In turns, so that a busy machine slows both alike.
            rounds = [(seconds(small, pages[0][name]), seconds(large, pages[1][name])) for _ in range(ROUNDS)]
            warm = [min(each) for each in zip(*rounds, strict=True)]
            times = "{:.1f} and {:.1f} ms; first {:.0f} and {:.0f}".format(*(1000 * each for each in (*warm, *first)))
            report(f"{name}: {times}", warm[1] / warm[0], 3)


def main(scratch):
    os.environ["MEMLIB_HOME"] = str(scratch / "home")
    memories = [with_facts(build_worst_day(scratch / str(scale), scale)) for scale in (1, 10)]
    print("With the addenda waiting")
    compare(memories)
    for memory in memories:
        Library.open(memory).absorb()
    print("After the pass")
    compare(memories)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
