"""Installing for a client on this machine: its server entry, its hooks and its skill."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from memlib.commands.install import entries
from memlib.commands.install.clients import NAME, Client, clients
from memlib.commands.install.draft import ChangedMeanwhile, Draft
from memlib.commands.install.outcome import Change, Setup
from memlib.commands.install.proof import prove_hook, prove_server
from memlib.commands.install.skill import Output, put_skill, put_zip, skill, skill_path, zip_path
from memlib.config import Config, hooks_run_in
from memlib.errors import BadInput, MemlibError
from memlib.local import platforms
from memlib.local.invocation import memlib_command
from memlib.templates import render

Plan = Callable[[Draft], Sequence[str]]
"""Drafts the changes, and returns notices."""


def install(name: str, library: str | None, *, dry_run: bool, prove: bool, output: Output) -> Setup:
    """Nothing is changed until every file is understood and the commands have worked. `library` pins one."""
    client, memlib = _client(name), memlib_command(library)
    if output and client.skills:
        raise BadInput(f"{name} takes its skill as a folder, so there is no ZIP for --output. Nothing was changed.")
    archive = zip_path(name, output)

    def plan(draft: Draft) -> list[str]:
        entries.add_server(draft, client, memlib)
        entries.add_hooks(draft, name, client, memlib)
        if not client.skills:
            put_zip(draft, archive, NAME, render("skill-tools.md"))
            return []
        path = skill_path(client.skills)
        if not put_skill(draft, path, _skill(name, client, library)):
            return [f"{path} is your own skill, so it stays, and memlib's was not installed."]
        return []

    changes, notices = _carry_out(plan, dry_run=True)
    if dry_run:
        return Setup(name, True, changes, notices=notices)
    proofs = _prove(name, client, memlib) if prove else []
    changes, notices = _carry_out(plan, dry_run=False)
    steps = [client.step]
    if not client.skills:
        steps.append(f"Upload {archive} as a skill in its settings.")
    steps.append("Run `memlib schedule` once, if you have not, so that notes are absorbed every day.")
    return Setup(name, False, changes, proofs, steps if changes else (), notices)


def uninstall(name: str, *, dry_run: bool) -> Setup:
    """Remove memlib's entries and no others. It needs no library."""
    client = _client(name)

    def plan(draft: Draft) -> list[str]:
        entries.remove_hooks(draft, client)
        entries.remove_server(draft, client)
        if client.skills and (sharers := _sharers(name, client)):
            return [f"The skill in {client.skills} stays for {' and '.join(sharers)}."]
        put_skill(draft, skill_path(client.skills) if client.skills else zip_path(name), None)
        return []

    changes, notices = _carry_out(plan, dry_run=dry_run, removing=True)
    steps = ["Delete the uploaded skill in its settings."] if changes and not (client.skills or dry_run) else []
    return Setup(name, dry_run, changes, steps=steps, notices=notices)


def _client(name: str) -> Client:
    known = clients()
    if name not in known:
        raise BadInput(f"There is no client {name!r}. The clients are: {', '.join(known)} and connector.")
    return known[name]


def _carry_out(plan: Plan, *, dry_run: bool, removing: bool = False) -> tuple[list[Change], Sequence[str]]:
    """Draft and commit. Clients rewrite their settings as they run, so a lost race is drafted again."""
    changes: dict[str, Change] = {}
    tries = 3
    while True:
        draft = Draft()
        notices = plan(draft)
        changes |= {change.path: change for change in draft.changes()}
        try:
            if not dry_run:
                draft.commit(removing=removing)
            return list(changes.values()), notices
        except ChangedMeanwhile:
            tries -= 1
            if not tries:
                raise


def _sharers(name: str, client: Client) -> dict[str, str | None]:
    """The other installed clients that read the same skill folder, with the library that each is pinned to."""
    found: dict[str, str | None] = {}
    for other_name, other in clients().items():
        shares = other.skills and client.skills and os.path.realpath(other.skills) == os.path.realpath(client.skills)
        if other_name == name or not shares:
            continue
        try:
            arguments = entries.installed_arguments(Draft(), other)
        except MemlibError:
            arguments = ["mcp"]  # Its settings cannot be read, so it may well be installed.
        if arguments:
            found[other_name] = arguments[arguments.index("--library") + 1] if "--library" in arguments[:-1] else None
    return found


def _skill(name: str, client: Client, library: str | None) -> str:
    """A shared skill names no library that only some of its clients use: a note would land in the wrong one."""
    agreed = all(pinned == library for pinned in _sharers(name, client).values())
    command = platforms.shell_line(memlib_command(library if agreed else "LIBRARY"), powershell=client.powershell)
    which = "" if agreed else " Ask the user which library's name to put for LIBRARY."
    return skill(NAME, render("skill-tools.md") + "\n" + render("skill-shell.md", memlib=command, which=which))


def _prove(name: str, client: Client, memlib: Sequence[str]) -> list[str]:
    proofs = [prove_server(entries.server_command(memlib))]
    if not client.hooks:
        return proofs
    if not hooks_run_in(Config(), [Path.cwd()]):
        return [*proofs, "The start hook was not run: your settings switch the hooks off here."]
    return [*proofs, prove_hook(entries.hook_command(memlib, "start", name), client.events["start"])]
