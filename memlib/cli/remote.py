"""The four actions of `memlib remote`."""

import sys
from collections.abc import Iterator, Sequence
from datetime import datetime
from urllib.parse import urlsplit

from memlib.assistants.mcp.remote.grants import PAIRING_SECONDS, Grant, Grants
from memlib.assistants.mcp.remote.settings import WRITE, Address
from memlib.cli.output import ExitCode, emit, table
from memlib.config import Config
from memlib.errors import BadInput
from memlib.format.amounts import counted
from memlib.local.invocation import runnable

_START = "mcp --public-url URL"


def pair() -> None:
    """Print a new pairing code."""
    grants = Grants()
    code, origin = grants.pair(), grants.last_server()
    where = f"the consent page at {origin}, and nowhere else" if origin else f"the consent page of {runnable(_START)}"
    advice = f"Type it into {where}. It works once, within {PAIRING_SECONDS // 60} minutes."
    emit({"code": code, "expires_in": PAIRING_SECONDS}, code, asides=[advice])


def list_grants() -> None:
    """Print each grant with its last use."""
    grants = Grants().all()
    emit(
        {"grants": grants},
        table(_rows(grants)) if grants else f"There are no grants. {runnable('remote pair')} starts one.",
    )


def _rows(grants: Sequence[Grant]) -> Iterator[Sequence[str]]:
    config = Config()

    def when(time: datetime | None) -> str:
        return f"{time.astimezone(config.zone):%Y-%m-%d %H:%M}" if time else "never"

    yield "ID", "Client", "Returns to", "May", "Library", "Granted", "Last used"
    for each in grants:
        may = "read and write" if WRITE in each.scope.split() else "read"
        host, library = urlsplit(each.callback).hostname or "", config.name_of(each.library) or each.library
        yield each.id, each.client, host, may, library, when(each.created), when(each.last_used)


def revoke(id: str | None) -> None:
    """End one grant, or with no ID all of them."""
    grants = Grants()
    ended = [each for each in grants.all() if id in (None, each.id)]
    if id is None:
        grants.revoke_all()
    elif ended:
        grants.revoke(id)
    else:
        raise BadInput(f"No grant has the ID {id!r}, so nothing was changed. {runnable('remote list')} shows them.")
    names = "".join(f"\n  {each.id}  {each.client}" for each in ended)
    emit({"revoked": ended}, f"Revoked {counted(len(ended), 'grant')}.{names}")


def check(url: str | None) -> None:
    """Print how each step of discovery goes, and exit 1 if one fails."""
    from memlib.assistants.mcp.remote.check import check_address

    if not (url := url or Grants().last_server()):
        raise BadInput(f"No remote server was started here. Start {runnable(_START)}, or give the address to check.")
    address = Address.parse(url)
    findings = list(check_address(address))
    works = all(each.outcome != "failed" for each in findings)
    lines = [
        f"{each.outcome:8} {each.step}" + (f": {each.problem}\n{'':8} {each.advice}" if each.problem else "")
        for each in findings
    ]
    if works:
        lines.append(f"From here, signing in works as far as the consent page. Give an assistant {address.resource}")
    emit({"url": address.resource, "ok": works, "findings": findings}, lines)
    if not works:
        sys.exit(ExitCode.FAILED)
