"""Installing for a client on this machine: its server entry, its hooks and its skill."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from memlib.commands.install import entries, permissions
from memlib.commands.install.clients import NAME, Client, clients
from memlib.commands.install.files import (
    ChangedMeanwhile,
    Output,
    PendingFiles,
    Setup,
    SetupChange,
    put_skill,
    put_zip,
    skill_path,
    skill_text,
    zip_path,
)
from memlib.commands.install.proofs import prove_hook, prove_server
from memlib.config import Config, hooks_run_in
from memlib.errors import BadInput, MemlibError
from memlib.local import platforms
from memlib.local.invocation import memlib_command, runnable
from memlib.templates import render

Planner = Callable[[PendingFiles], Sequence[str]]
"""A function that prepares the changes, and returns notices."""

_ASKS_EACH_TIME = (
    "The client will ask before each call, so a script that runs it can use no memory tool. To allow reading and "
    "filing, but never forgetting, run this again with --yes."
)

_BY_MEANING = (
    "To have lines recalled by their meaning too, run {}. "
    "It needs the `embeddings` extra, and downloads a model of 23 MB."
)


def install(
    name: str,
    library: str | None,
    *,
    dry_run: bool,
    prove: bool,
    output: Output,
    agree: Callable[[Sequence[str]], bool],
) -> Setup:
    """Set a client up with memlib's server, hooks and skill. `library` ties them to that library.

    Nothing is changed until every file is understood and the commands have worked. If `agree` says yes to some
    tools, the client calls those without asking. It is not asked where they are allowed already.
    """
    client, memlib = _client(name), memlib_command(library)
    if output and client.skills:
        raise BadInput(f"{name} takes its skill as a folder, so there is no ZIP for --output. Nothing was changed.")
    archive = zip_path(name, output)

    def plan(pending: PendingFiles, *, allow: bool) -> list[str]:
        entries.add_server(pending, client, memlib)
        entries.add_hooks(pending, name, client, memlib)
        if allow:
            permissions.allow(pending, client)
        if not client.skills:
            put_zip(pending, archive, NAME, render("skill-tools.md"))
            return []
        path = skill_path(client.skills)
        if not put_skill(pending, path, _skill_for(name, client, library)):
            return [f"{path} is your own skill, so it stays, and memlib's was not installed."]
        return []

    without, with_leave = (_carry_out(partial(plan, allow=allow), dry_run=True) for allow in (False, True))
    proofs = _prove(name, client, memlib) if prove and not dry_run else []
    is_declined = without != with_leave and not agree(permissions.TOOLS)
    changes, notices = _carry_out(partial(plan, allow=not is_declined), dry_run=dry_run)
    if is_declined:
        notices = [*notices, _ASKS_EACH_TIME]
    if dry_run:
        return Setup(name, True, changes, notices=notices)
    steps = [f"Run {runnable('schedule')} once, if you have not, so that notes are absorbed every day.", client.step]
    if not client.skills:
        steps.append(f"To teach it how to use the memory, upload {archive} as a skill in its settings.")
    if Config().get("embeddings.provider") == "off":
        steps.insert(1, _BY_MEANING.format(runnable("reindex --embeddings local")))
    return Setup(name, False, changes, proofs, steps, notices)


def uninstall(name: str, *, dry_run: bool) -> Setup:
    """Remove memlib's entries from a client, and no others. This needs no library."""
    client = _client(name)

    def plan(pending: PendingFiles) -> list[str]:
        permissions.withdraw(pending, client)
        entries.remove_hooks(pending, client)
        entries.remove_server(pending, client)
        if client.skills and (sharers := _sharers(name, client)):
            return [f"The skill in {client.skills} stays for {' and '.join(sharers)}."]
        put_skill(pending, skill_path(client.skills) if client.skills else zip_path(name), None)
        return []

    changes, notices = _carry_out(plan, dry_run=dry_run, removing=True)
    steps = ["Delete the uploaded skill in its settings."] if changes and not (client.skills or dry_run) else []
    return Setup(name, dry_run, changes, steps=steps, notices=notices)


def _client(name: str) -> Client:
    known = clients()
    if name not in known:
        raise BadInput(f"There is no client {name!r}. The clients are: {', '.join(known)} and connector.")
    return known[name]


def _carry_out(plan: Planner, *, dry_run: bool, removing: bool = False) -> tuple[list[SetupChange], Sequence[str]]:
    """Prepare the changes and, unless this is a dry run, commit them. Returns them, and the notices.

    Clients rewrite their settings as they run, so after a lost race the changes are prepared again.
    """
    changes: dict[str, SetupChange] = {}
    tries = 3
    while True:
        pending = PendingFiles()
        notices = plan(pending)
        changes |= {change.path: change for change in pending.changes()}
        try:
            if not dry_run:
                pending.commit(removing=removing)
            return list(changes.values()), notices
        except ChangedMeanwhile:
            tries -= 1
            if not tries:
                raise


def installed() -> dict[str, str | None]:
    """Return the clients that are set up, each with the library that it is tied to. Unreadable ones are left out."""
    found = {}
    for name, client in clients().items():
        with suppress(MemlibError):
            if arguments := entries.installed_arguments(PendingFiles(), client):
                found[name] = _library_in(arguments)
    return found


def _library_in(arguments: Sequence[str]) -> str | None:
    return arguments[arguments.index("--library") + 1] if "--library" in arguments[:-1] else None


def _sharers(name: str, client: Client) -> dict[str, str | None]:
    """Return the other installed clients that read the same skill folder, each with the library that it is tied to."""
    found: dict[str, str | None] = {}
    for other_name, other in clients().items():
        if other_name == name or not (other.skills and client.skills):
            continue
        if os.path.realpath(other.skills) != os.path.realpath(client.skills):
            continue
        try:
            arguments = entries.installed_arguments(PendingFiles(), other)
        except MemlibError:
            arguments = ["mcp"]  # Its settings cannot be read, so it may well be installed.
        if arguments:
            found[other_name] = _library_in(arguments)
    return found


def _skill_for(name: str, client: Client, library: str | None) -> str:
    """Return the text of the client's skill.

    A shared skill names no library that only some of its clients use: a note would land in the wrong one.
    """
    agreed = all(pinned == library for pinned in _sharers(name, client).values())
    command = platforms.shell_line(memlib_command(library if agreed else "LIBRARY"), powershell=client.powershell)
    which = "" if agreed else " Ask the user which library's name to put for LIBRARY."
    return skill_text(NAME, render("skill-tools.md") + "\n" + render("skill-shell.md", memlib=command, which=which))


def _prove(name: str, client: Client, memlib: Sequence[str]) -> list[str]:
    """Run the server and the start hook, and return a sentence on each. Raises `MemlibError` if one fails."""
    proofs = [prove_server(entries.server_command(memlib))]
    if not client.hooks:
        return proofs
    if not hooks_run_in(Config(), [Path.cwd()]):
        return [*proofs, "The start hook was not run: your settings switch the hooks off here."]
    return [*proofs, prove_hook(entries.hook_command(memlib, "start", name), client.events["start"])]
