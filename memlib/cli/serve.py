"""The commands that serve a library to another program: an MCP client, an assistant's hook, or a browser.

`hook` runs at every prompt, so the two servers are imported only when they start. That it always exits 0 is seen to
by `main`, which also meets the errors that come before this module.
"""

import gc
import sys

import click

from memlib.assistants.hooks.clients import CLIENTS
from memlib.assistants.hooks.events import EVENTS, fire
from memlib.cli.options import chosen_library, command
from memlib.cli.output import emit, warn

PORT = 8765


@command("mcp", json=False)
@click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
@click.option("--http", is_flag=True, help="Serve streamable HTTP on 127.0.0.1, with a bearer token.")
@click.option("--port", type=click.IntRange(0, 65535), help=f"With --http; 0 takes a free one. [default: {PORT}]")
def mcp_command(read_only: bool, http: bool, port: int | None) -> None:
    """Serve the library to an assistant over MCP.

    It speaks on standard input and output, and `memlib install` sets a client up to start it. With --http, the token
    is MEMLIB_MCP_TOKEN, or else is made once and kept in a file that only you can read.
    """
    if port is not None and not http:
        raise click.UsageError("--port goes with --http.")
    from memlib.assistants.mcp.server import build_server, serve_stdio

    server = build_server(chosen_library(), read_only=read_only)
    gc.freeze()  # The SDK's many objects last as long as the process, so no collection need walk them.
    if http:
        from memlib.assistants.mcp.http import serve_http

        serve_http(server, PORT if port is None else port, warn)
    else:
        serve_stdio(server)


@command("hook")
@click.argument("event", type=click.Choice(list(EVENTS)))
@click.option("--client", type=click.Choice(CLIENTS), help="Who is calling. [default: worked out from the input]")
def hook_command(event: str, client: str | None) -> None:
    """Answer an assistant's hook. `memlib install` sets these up.

    Reads the client's JSON on standard input, answers in the client's JSON, and always exits 0. `start` gives the
    context. `prompt` gives the lines that bear on the prompt, and a reminder when it has filing words. `stop` asks for
    a note when nothing has been filed for a while. `end` says nothing, and clears the session's record. Where the
    flush is on, `stop` and `end` also start it.

    \b
      echo '{"prompt": "Remember that I take the train"}' | memlib hook prompt
    """
    answer = fire(event, client, chosen_library())
    sys.stdout.buffer.write(answer.output)
    sys.stdout.buffer.flush()
    if answer.failure:
        warn(answer.failure)


@command("dashboard")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1. [default: a free one]")
@click.option("--open", "in_browser", is_flag=True, help="Open the link in your browser.")
def dashboard_command(port: int, in_browser: bool) -> None:
    """Look through the library in a browser.

    It shows health, contents, what waits and the facts, and lets you search, absorb, correct and forget. The link
    holds a token that is new each time: whoever has it on this machine can do all of that. Ctrl+C stops it.
    """
    from memlib.dashboard.server import Server
    from memlib.library import Library

    opened = Library.open(chosen_library())
    warn(*opened.notices)
    server = Server(opened.location, opened.name, port)
    emit({"url": server.link}, server.link)
    warn(f"Open that link to see {opened.name}. Ctrl+C stops the dashboard.")
    gc.freeze()  # The web framework's many objects last as long as the process.
    server.serve(in_browser=in_browser)
