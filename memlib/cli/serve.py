"""The commands that serve a library to another program: an MCP client, an assistant's hook, or a browser.

`hook` runs at every prompt, so the servers are imported only when they start. That it always exits 0 is seen to
by `main`, which also meets the errors that come before this module.
"""

import gc
import sys
from collections.abc import Sequence
from typing import Any

import click

from memlib.assistants.hooks.clients import CLIENTS
from memlib.assistants.hooks.events import EVENTS, fire
from memlib.cli.options import chosen_library, command
from memlib.cli.output import emit, warn

PORT = 8765


@command("mcp", json=False)
@click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
@click.option("--http", is_flag=True, help="Serve streamable HTTP on 127.0.0.1, with a bearer token.")
@click.option("--public-url", metavar="URL", help="Serve on 127.0.0.1 with OAuth, for a tunnel or proxy at this URL.")
@click.option("--port", type=click.IntRange(0, 65535), help=f"For either; 0 takes a free one. [default: {PORT}]")
@click.option("--absorb", is_flag=True, help="Remote: also absorb when that is due, as `memlib schedule` would.")
@click.option("--allow-forget", is_flag=True, help="Remote: let clients that may write also forget.")
@click.option("--allow-other-libraries", is_flag=True, help="Remote: let clients reach your other libraries.")
@click.option("--callback", metavar="URL", multiple=True, help="Remote: a further address that clients may return to.")
@click.option("--client", metavar="ID CALLBACK", nargs=2, multiple=True, help="Remote: a client whose ID is a URL.")
def mcp_command(read_only: bool, http: bool, public_url: str | None, port: int | None, **remote: Any) -> None:
    """Serve the library to an assistant over MCP.

    It speaks on standard input and output, and `memlib install` sets a client up to start it. With --http, the token
    is MEMLIB_MCP_TOKEN, or else is made once and kept in a file that only you can read. With --public-url it is the
    remote server, for assistants on the web and the phone, which `memlib remote pair` lets in.

    \b
      memlib mcp --public-url https://desk.tail1234.ts.net --absorb
    """
    if public_url is not None:
        if http:
            raise click.UsageError("Give one of --http and --public-url.")
        _serve_remote(public_url, port, read_only, **remote)
        return
    if given := [name for name, value in remote.items() if value]:
        raise click.UsageError(f"--{given[0].replace('_', '-')} goes with --public-url.")
    if port is not None and not http:
        raise click.UsageError("--port goes with --http or --public-url.")
    from memlib.assistants.mcp.server import build_server, serve_stdio

    server = build_server(chosen_library(), read_only=read_only)
    gc.freeze()  # The SDK's many objects last as long as the process, so no collection need walk them.
    if http:
        from memlib.assistants.mcp.http import serve_http

        serve_http(server, PORT if port is None else port, warn)
    else:
        serve_stdio(server)


def _serve_remote(
    url: str,
    port: int | None,
    read_only: bool,
    *,
    absorb: bool,
    allow_forget: bool,
    allow_other_libraries: bool,
    callback: Sequence[str],
    client: Sequence[tuple[str, str]],
) -> None:
    """Start the remote server. The library is settled now, so that no later setting leads a grant to another."""
    from memlib.assistants.mcp.remote.settings import Address, Settings
    from memlib.library import Library

    address = Address.parse(url)
    settings = Settings(
        address,
        Library.open(chosen_library()).location,
        read_only=read_only,
        forget=allow_forget,
        other_libraries=allow_other_libraries,
        callbacks=callback,
        clients=dict(client),
    )
    if port is None:
        port = address.port if address.scheme == "http" else PORT  # Plain HTTP is loopback, and needs no proxy.
    from memlib.assistants.mcp.remote.server import serve_remote

    gc.freeze()
    serve_remote(settings, port, warn, absorb=absorb)


@command("remote")
@click.argument("action", type=click.Choice(["pair", "list", "revoke", "check"]))
@click.argument("target", metavar="[ID|URL]", required=False)
@click.option("--all", "everything", is_flag=True, help="With revoke: end every grant and pairing code.")
def remote_command(action: str, target: str | None, everything: bool) -> None:
    """Let assistants in to the remote server, or shut them out.

    `memlib mcp --public-url` is that server. These act on all of this machine's grants, whatever their library.

    \b
      memlib remote pair           make a code for the consent page
      memlib remote list           show each grant and its last use
      memlib remote revoke ID      end a grant at once
      memlib remote check [URL]    try the public address, by default that of the last server started
    """
    from memlib.cli import remote

    if action == "pair" and not (target or everything):
        remote.pair()
    elif action == "list" and not (target or everything):
        remote.list_grants()
    elif action == "revoke" and bool(target) != everything:
        remote.revoke(target)
    elif action == "check" and not everything:
        remote.check(target)
    else:
        raise click.UsageError(
            "Use `remote pair`, `remote list`, `remote revoke ID`, `remote revoke --all` or `remote check [URL]`."
        )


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
    """Read and tend the memory in a browser.

    You can add notes, answer questions, correct, pin or forget any line, absorb, and connect an assistant. The link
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
