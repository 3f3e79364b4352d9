"""Running the commands that a client will run, the way it will, to see that they work."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Timer
from typing import IO, Any

from memlib.errors import MemlibError

PATIENCE = 60.0
"""Seconds after which a command counts as hung."""

_HOOK_FAILED = b"hook failed."
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "memlib-install", "version": "1"}}


def prove_server(command: Sequence[str]) -> str:
    """Complete an MCP handshake and list the tools, or raise `MemlibError`."""
    with _running("server", command) as (send, receive):

        def tell(method: str, **fields: object) -> None:
            send.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")
            send.flush()

        def ask(id: int, method: str, params: object) -> Any:
            tell(method, id=id, params=params)
            reply: dict[str, Any] = next((reply for reply in map(json.loads, receive) if reply.get("id") == id), {})
            if "result" not in reply:
                raise ValueError(reply.get("error", f"no answer to {method}"))
            return reply["result"]

        ask(1, "initialize", _HELLO)
        tell("notifications/initialized")
        tools = [tool["name"] for tool in ask(2, "tools/list", {})["tools"]]
        if "memory_file" not in tools:
            raise ValueError("it offers no memory_file tool")
    return f"The server started and offered {len(tools)} tools."


def prove_hook(command: Sequence[str], event: str) -> str:
    """Run the start hook. A hook exits 0 whatever happens, so the proof is an answer and no complaint."""
    given = {"hook_event_name": event, "source": "startup", "cwd": os.getcwd()}
    with _running("start hook", command) as (send, receive):
        send.write(json.dumps(given).encode())
        send.close()
        answer = json.loads(receive.read())
        context = answer.get("additional_context") or answer["hookSpecificOutput"]["additionalContext"]
    return f"The start hook ran and gave {len(context.encode()):,} bytes of context."


@contextmanager
def _running(what: str, command: Sequence[str]) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Start the command and give its input and output. Any failure in the block becomes a `MemlibError`.

    A client has none of this shell's MEMLIB_ variables, so the command gets none.
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMLIB_")}
    # A hook that met its own deadline would answer with a stand-in, which proves nothing.
    environment |= {"MEMLIB_PROVING": "1", "MEMLIB_HOOK_SECONDS": str(2 * PATIENCE)}
    with tempfile.TemporaryFile() as errors:
        try:
            pipe = subprocess.PIPE
            with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=environment) as process:
                assert process.stdin and process.stdout
                watchdog = Timer(PATIENCE, process.kill)
                watchdog.start()
                try:
                    yield process.stdin, process.stdout
                finally:
                    with suppress(OSError):
                        process.stdin.close()
                    process.wait()
                    watchdog.cancel()
            errors.seek(0)
            if _HOOK_FAILED in errors.read():
                raise ValueError
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().splitlines()
            raise MemlibError(
                f"The {what} did not work ({said[-1] if said else error}), so nothing was changed. To see more, run: "
                + subprocess.list2cmdline(command)
            ) from None
