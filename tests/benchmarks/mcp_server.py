"""The MCP server's start, and the cost of a filing call. Run with `python -m tests.benchmarks.mcp_server`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from memlib import Library
from tests.benchmarks.measure import MEMLIB, measure, report

BARE = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('bare').run()"]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
ARCHIVED = 3000


def send(process, **message):
    process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    process.stdin.flush()


def ask(process, method, params):
    send(process, id=1, method=method, params=params)
    return json.loads(process.stdout.readline())["result"]


@contextmanager
def started(command):
    """A server that has given its first reply."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        ask(process, "initialize", HELLO)
        send(process, method="notifications/initialized")
        yield process


def first_reply(command):
    start = time.perf_counter()
    with started(command):
        return time.perf_counter() - start


def filing_call(process, memory, subject, number):
    """Each call finds an empty root."""
    arguments = {"subject": subject, "long": [f"[stated] bed {number} is dug"], "short": ["Seeds: ordered"]}
    start = time.perf_counter()
    result = ask(process, "tools/call", {"name": "memory_file", "arguments": arguments})
    seconds = time.perf_counter() - start
    assert result["content"][0]["text"].startswith("Saved"), result
    [filed] = memory.glob("mem-*")
    filed.unlink()
    return seconds


def library_with(folder, archived):
    """These notes went through a real pass, so the record holds them as well as the archive."""
    memory = Path(Library.init(folder).location)
    for number in range(archived):
        name = f"mem-2020-01-{number // 1440 + 1:02}T{number // 60 % 24:02}{number % 60:02}Z.md"
        (memory / name).write_text(f"## -> long | subject {number % 30}\n\n- Old note number {number}.\n")
    library = Library.open(memory)
    assert len(library.absorb().absorbed) == archived
    library.file("garden", short="Seeds: wanted")
    library.absorb()
    return memory


def least(rounds):
    """The least time of each case, since other work only ever adds time."""
    return [min(times) for times in zip(*rounds, strict=True)]


def main(scratch):
    os.environ["MEMLIB_HOME"] = str(scratch / "home")
    measure({}, rounds=1)  # It compiles memlib, as installing does.
    memories = [library_with(scratch / f"with-{archived}", archived) for archived in (0, ARCHIVED)]
    commands = [[*MEMLIB, "mcp", "-L", memory] for memory in memories]

    bare, ours = least([first_reply(BARE), first_reply(commands[1])] for _ in range(7))
    print(f"A bare server replies after {bare * 1000:.0f} ms.")
    report("mcp: start to first reply, against a bare SDK server", ours / bare, 1.3)
    with started(commands[0]) as empty, started(commands[1]) as full:
        servers = list(zip((empty, full), memories, strict=True))
        # A subject that state lacks is looked for in the record too, in case it is a misspelling.
        for kind, subject in {"known": "garden", "new": "pond"}.items():
            none, many = least([filing_call(*server, subject, number) for server in servers] for number in range(40))
            report(f"memory_file, {kind} subject: {ARCHIVED:,} archived against none", many / none, 1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
