"""The commands that set things up: a library, a login, an assistant, the schedule and the settings."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memlib import messages
from memlib.cli.facts import flush_disclosure
from memlib.cli.options import chosen_library, command, library, read_input, yes_unneeded
from memlib.cli.output import ExitCode, emit, say, table, warn
from memlib.cli.terminal import ask, confirmed
from memlib.cli.write import exit_if_held
from memlib.errors import BadInput, MemlibError
from memlib.format.times import write_time
from memlib.local.invocation import command_line, runnable

if TYPE_CHECKING:
    from memlib.cli.demo import Demo
    from memlib.commands.file import Receipt
    from memlib.commands.init import Built
    from memlib.commands.install.files import Setup
    from memlib.commands.probe import Probe
    from memlib.commands.schedule.installation import Schedule
    from memlib.commands.schedule.run import Run
    from memlib.config import Config

MAX_SEED_BYTES = 10 * 1024 * 1024
_WORKS = {True: "yes", False: "no", None: "untried"}


@command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
def demo_command(folder: Path | None) -> None:
    """Watch the daily loop on a small invented library.

    It is built in DIR, or in a temporary folder, and left there for you to look at. It needs no account and no model,
    and your configuration is not changed.
    """
    from memlib.cli.demo import run_demo

    demo = run_demo(folder)
    emit(demo, _demo_lines(demo))


def _demo_lines(demo: Demo) -> Iterator[str]:
    yield f"1. memlib init built a library in {demo.location}"
    yield ""
    yield "2. memlib file stored three notes:"
    yield from (f"   {receipt.file}" for receipt in demo.filed)
    yield "   The receipt of the last says what it did:"
    yield from (f"     {line}" for line in messages.receipt_for_person(demo.filed[-1]).splitlines())
    yield ""
    yield "3. memlib absorb merged them:"
    yield from (f"   {line}" for line in messages.pass_for_person(demo.result))
    yield ""
    yield "4. memlib review asks what memlib cannot tell by itself:"
    yield from (f"   {messages.question(question)}" for question in demo.questions)
    yield ""
    yield "5. memlib context is what the next conversation starts from:"
    yield from ("", demo.context, "")
    yield f"Answer the question with: {command_line('review', library=demo.location)}"
    yield f"Open the files, or try: {command_line('status', library=demo.location)}"
    yield f"Start your own with: {command_line('init')}"


@command("probe")
@click.argument("location", required=False)
def probe_command(location: str | None) -> None:
    """Find out what a store can do, by trying it.

    It works in a scratch folder, which it removes. If a library is there, the dated result is filed in it.
    """
    from memlib.library import Library

    found, receipt = Library.probe(location or chosen_library())
    emit({**vars(found), "consequences": found.consequences, "filed": receipt}, _probe_lines(found, receipt))
    if found.leftover:
        warn(f"The scratch {found.leftover} could not be removed. It is safe to delete.")
    if receipt and receipt.queued:
        sys.exit(ExitCode.TRY_LATER)


def _probe_lines(found: Probe, receipt: Receipt | None) -> Iterator[str]:
    rows = [(each.name, _WORKS[each.works], each.detail) for each in found.capabilities]
    lag = "untried" if found.read_lag is None else f"{found.read_lag:.1f} s"
    yield from table([("Capability", "Works", ""), *rows, ("read lag", lag, "")])
    yield ""
    yield from found.consequences
    if receipt:
        yield messages.receipt_for_person(receipt)


@command("init")
@click.argument("location", required=False)
@click.option("--name", help="What to call it, as in `memlib -L NAME`. [default: the folder's name]")
@click.option("--owner", help="Whose memory it is.")
@click.option("--seed", metavar="FILE", help="A document to import first. Its open tasks go to state.")
@click.option(
    "--complete", is_flag=True, help="Create missing core files, when you know that they are not still syncing."
)
def init_command(location: str | None, name: str | None, owner: str | None, seed: str | None, complete: bool) -> None:
    """Build a library, or register one that exists.

    It is built in LOCATION/Memory, by default in ~/memlib/main. A folder that Dropbox, Google Drive, OneDrive, iCloud
    Drive or Nextcloud syncs is the easiest place that reaches your other devices: it needs no login.

    No file is ever replaced: of a library that is there already, memlib reports how it read it. Exits 3 if a core file
    is missing or unreadable.

    \b
      memlib init ~/Dropbox/Notes --name notes
      memlib init git:~/notes
    """
    from memlib.library import Library

    first = None if seed is None else _seed(seed)
    built = Library.init(location or chosen_library(), name=name, owner=owner, seed=first, complete=complete)
    emit(built, _init_lines(built))
    warn(*built.notices, *built.problems)
    if built.problems:
        sys.exit(ExitCode.NEEDS_A_PERSON)


def _seed(path: str) -> str | Path:
    """Return a seed's path, by which a later import knows it, or the text of one that comes through a pipe."""
    from memlib.format.encoding import NotText, read_text

    if os.path.isfile(path) or os.path.isdir(path):
        return Path(path)
    try:
        return read_text(read_input(path, MAX_SEED_BYTES))
    except NotText as cause:
        raise BadInput(f"The seed {path} {cause}. Nothing was written. Save it as plain text or Markdown.") from None


def _init_lines(built: Built) -> Iterator[str]:
    if built.probe and built.created:
        yield f"Built the library {built.name} in {built.location}, and verified {', '.join(built.created)}."
        yield from built.probe.consequences[:1]
        yield from built.seeded
        yield "Next: " + command_line("file --subject SUBJECT --long 'LINE'", library=built.name)
    else:
        yield f"Registered the library in {built.location} as {built.name}. Nothing in it was changed."
        yield "Read as:"
        yield from (f"  {line}" for line in built.understood)
    if built.not_understood:
        yield "Not understood:"
        yield from (f"  {line}" for line in built.not_understood)


@command("login")
@click.argument("store")
@click.option("--client-id", help="The ID, or on Dropbox the key, of the app that you registered. It is remembered.")
@click.option("--client-secret", envvar="MEMLIB_CLIENT_SECRET", help="The app's secret, which only Google needs.")
@click.option("--tenant", help="Your organisation's Microsoft tenant, if the app is registered for it alone.")
@click.option(
    "--shared/--no-shared",
    default=None,
    help="On OneDrive, also ask for shared folders and SharePoint. [default: as the current login, or else not]",
)
@click.option("--no-browser", is_flag=True, help="Use the flow for a machine that has no browser.")
def login_command(store: str, shared: bool | None, no_browser: bool, **app: str | None) -> None:
    """Log in to gdrive, onedrive or dropbox.

    Run it without options first: it prints the steps to register an app. Tokens go to the keychain, or to a file that
    only you can read.
    """
    from memlib.library import Library

    scheme = Library.login(store, **app, shared=shared, browser=not no_browser, show=warn, ask=ask)
    text = [
        f"Logged in to {scheme}. Any queued notes are delivered at their library's next use.",
        f"Build or register a library with: {command_line('init', scheme + ':/Notes')}",
    ]
    emit({"store": scheme, "logged_in": True}, text)


@command("logout")
@click.argument("store")
def logout_command(store: str) -> None:
    """Forget the login to gdrive, onedrive or dropbox.

    Notes in the outbox stay there, and are delivered after the next login.
    """
    from memlib.library import Library

    had_tokens = Library.logout(store)
    text = f"Logged out of {store}." if had_tokens else f"You were not logged in to {store}."
    emit({"store": store, "logged_in": False}, text)


_client = click.argument(
    "client",
    metavar="CLIENT",
    type=click.Choice(["claude-code", "claude-desktop", "codex", "gemini", "cursor", "connector"]),
)
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")


@command("install")
@_client
@_dry_run
@click.option("--output", metavar="FILE", help="Where to write the skill ZIP of claude-desktop or connector.")
@click.option("--yes", is_flag=True, help="Let the client read and file without asking each time.")
def install_command(client: str, dry_run: bool, output: str | None, yes: bool) -> None:
    """Set an assistant up to use the library.

    CLIENT is claude-code, claude-desktop, codex, gemini or cursor. It gets the MCP server, a skill, and hooks where it
    has them; the rest of its settings stay as they are. With --library it always uses that library. Without, its
    working directory picks one. If you agree, Claude Code and Gemini may read the memory and file notes without asking
    each time. Forgetting is never allowed that way.

    For a phone or web assistant, CLIENT is connector: this prints the instruction to paste, writes the same as a skill
    ZIP, and starts briefing.md.
    """

    def agree(tools: Sequence[str]) -> bool:
        question = f"Let {client} read your memory and file notes without asking each time ({', '.join(tools)})?"
        return yes if dry_run else confirmed(question, yes)

    pin = bool(chosen_library() or os.environ.get("MEMLIB_LIBRARY"))
    setup = library().install(client, pin=pin, dry_run=dry_run, output=output, agree=agree)
    _emit_setup(setup, unchanged=f"memlib is already installed for {client}. Nothing was changed.")


@command("uninstall")
@_client
@_dry_run
@yes_unneeded
def uninstall_command(client: str, dry_run: bool) -> None:
    """Take back what install did.

    CLIENT is as for install. Only memlib's own entries go, and no memory is touched. For connector, briefing.md goes.
    """
    from memlib.library import Library

    setup = Library.uninstall(client, chosen_library(), dry_run=dry_run)
    _emit_setup(setup, unchanged=f"memlib is not installed for {client}. Nothing was changed.")


def _emit_setup(setup: Setup, unchanged: str) -> None:
    warn(*setup.notices)
    lines = _setup_lines(setup, unchanged)
    if setup.instruction:
        # Standard output is the instruction alone, so that it can be piped to the clipboard.
        emit(setup, setup.instruction, asides=lines)
    else:
        emit(setup, lines)


def _setup_lines(setup: Setup, unchanged: str) -> Iterator[str]:
    for change in setup.changes:
        verb = f"Would {change.action}" if setup.dry_run else f"{change.action.capitalize()}d"
        yield f"{verb} {change.path}"
        yield from (f"  {part}" for part in change.parts)
    if not setup.changes:
        yield unchanged
    yield from setup.proofs
    yield from (f"Next: {step}" for step in setup.steps)


@command("schedule")
@click.option("--show", is_flag=True, help="Show what is scheduled, and how it last went.")
@click.option("--remove", is_flag=True, help="Remove this library's schedule.")
@click.option("--dry-run", is_flag=True, help="Show what would be installed or removed, and change nothing.")
@click.option("--take-over", is_flag=True, help="In a synced folder, make this the one machine that absorbs.")
@click.option("--run", is_flag=True, help="Absorb if that is due. This is what the scheduler calls.")
def schedule_command(show: bool, remove: bool, dry_run: bool, run: bool, take_over: bool) -> None:
    """Absorb every day, and sooner when the root fills.

    Has systemd, cron, launchd or Task Scheduler look at the library every hour, and absorb when the daily pass is due
    or more than fifteen addenda are waiting. It is safe to repeat, and each library has its own schedule. In a
    synced folder one machine absorbs, and another takes over after three days of its silence.
    """
    from memlib.library import Library

    if sum([show, run, remove or dry_run]) > 1:
        raise click.UsageError("Give one of --show, --run and --remove. Only --remove goes with --dry-run.")
    if take_over and (show or remove):
        raise click.UsageError("--take-over goes with neither --show nor --remove.")
    if run:
        _emit_scheduled_run(Library.run_schedule(chosen_library(), take_over=take_over))
        return
    if show:
        schedule = Library.scheduled(chosen_library())
    elif remove:
        schedule = Library.unschedule(chosen_library(), dry_run=dry_run)
    else:
        schedule = Library.open(chosen_library(), check=False).schedule(dry_run=dry_run, take_over=take_over)
    emit(schedule, _schedule_lines(schedule, show, remove, dry_run))
    warn(*schedule.warnings)


def _schedule_lines(schedule: Schedule, show: bool, remove: bool, dry_run: bool) -> Iterator[str]:
    library, scheduler = schedule.library, schedule.scheduler
    if not scheduler:
        advice = f" {runnable('schedule')} installs one." if show else ""
        yield f"{library} has no schedule.{advice}"
    elif dry_run:
        yield f"Would {'remove this from' if remove else 'add this to'} {scheduler}. Nothing was changed."
    elif remove:
        yield f"Removed the schedule of {library} from {scheduler}."
    else:
        yield f"{scheduler} checks {library} every hour, and absorbs daily or when more than fifteen addenda wait."
    if schedule.absorber:
        yield _elsewhere(schedule.absorber)
    if show and (scheduler or schedule.last_pass):
        yield f"Last scheduled pass: {write_time(schedule.last_pass, 'minutes') if schedule.last_pass else 'none yet'}."
    for place, text in schedule.entry.items():
        yield f"\n{place}:\n{text}" if show or dry_run else f"  {place}"


def _elsewhere(absorber: str) -> str:
    return (
        f"The machine {absorber} absorbs this synced library. This one takes over after three days of its silence, or "
        f"with {runnable('schedule --take-over')}."
    )


def _emit_scheduled_run(run: Run) -> None:
    if run.result:
        emit(run, messages.pass_for_person(run.result))
        exit_if_held(run.result.held)
    elif run.absorber:
        emit(run, _elsewhere(run.absorber))
    else:
        emit(run, f"Put off until the next run. {run.put_off}" if run.put_off else "No pass is due.")


@command("config")
@click.argument("action", required=False, type=click.Choice(["get", "set", "unset"]))
@click.argument("key", required=False)
@click.argument("value", nargs=-1)
def config_command(action: str | None, key: str | None, value: tuple[str, ...]) -> None:
    """Show or change the settings.

    \b
      memlib config
      memlib config set default work
      memlib config set libraries.work.directories ~/src ~/clients
      memlib config unset libraries.work
    """
    from memlib.config import Config

    if (action and not key) or bool(value) != (action == "set"):
        raise click.UsageError("Use `config`, `config get KEY`, `config set KEY VALUE` or `config unset KEY`.")
    config = Config()
    if key and action == "get":
        emit({key: config.get(key)}, _setting_text(config.get(key)))
        return
    if key:
        config.set(key, [*value] if value else None)
    if key and value and key.startswith("libraries."):
        _warn_of_effects(config, key)
    settings = config.everything()
    emit({"path": str(config.path), "settings": settings}, _config_lines(config.path, settings, key))


def _config_lines(path: Path, settings: Mapping[str, object], changed: str | None) -> Iterator[str]:
    """Word the setting that was changed, or if none was, all of them."""
    if not changed:
        yield f"# {path}"
        yield from table((name, _setting_text(value)) for name, value in settings.items())
    elif changed in settings:
        yield f"{changed} is now {_setting_text(settings[changed]) or 'empty'}."
    else:
        yield f"{changed} is not in use."


def _setting_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _warn_of_effects(config: Config, key: str) -> None:
    """Warn where a library's new setting has no effect, or sends conversations to a model."""
    name, _, field = key.removeprefix("libraries.").rpartition(".")
    if name not in config.libraries:
        warn(f"No library is named {name!r}, so this has no effect yet. {runnable('config unset', key)} removes it.")
    if field == "flush" and config.get(key):
        _disclose_flush(config, name)


def _disclose_flush(config: Config, name: str) -> None:
    """Say what the flush sends where. `config set` skips the question of `distill --flush on`, but not this."""
    from memlib.models import configured_model

    destination = None
    with suppress(MemlibError):  # The model's settings may be only half made yet.
        model = configured_model(config)
        destination = model.destination if model else None
    warn(flush_disclosure(name, destination, config.get("flush.every")))


@command("completion", json=False)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion_command(shell: str) -> None:
    """Print the script that makes a shell complete memlib's commands.

    \b
      eval "$(memlib completion bash)"      # in ~/.bashrc; with zsh, in ~/.zshrc after compinit
      memlib completion fish | source       # in ~/.config/fish/config.fish
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    group = click.get_current_context().find_root().command
    say(script(group, {}, "memlib", "_MEMLIB_COMPLETE").source())
