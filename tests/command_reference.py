"""`python -m tests.command_reference` rewrites docs/commands.md from `--help` and the settings."""

import re
from pathlib import Path

import click

from memlib.cli import GROUPS, memlib
from memlib.cli.output import ExitCode
from memlib.config import SETTINGS

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
EXITS = {
    ExitCode.DONE: "Done, perhaps with notices",
    ExitCode.FAILED: "Failed or refused. The message gives the cause, whether anything was written, and the next step",
    ExitCode.USAGE: "Wrong usage",
    ExitCode.NEEDS_A_PERSON: "Done, but something needs a person, such as a held addendum or an unreadable core file",
    ExitCode.TRY_LATER: "Try later: another pass is running, the store lags, or it is unreachable and a note is queued",
}
OPENING = """\
# Commands

This page is generated. After changing a command or a setting, run `python -m tests.command_reference`.

Results go to standard output, and notices and errors to standard error. Input and output are UTF-8 in any locale.

Every command takes `--help`, and all but {without_json} take `--json`. The result is then one JSON object,
and a command that ends in an error prints none. These two and `--library` are left out below.

A command that needs your agreement shows what it would do, and asks. `--yes` answers for you; with neither that nor a
terminal, the answer is no. Then `forget`, `split`, `retire --drop all` and `distill --flush on` write nothing and
exit 1, while `doctor --fix`, `upgrade` and `carry` leave that part out and do the rest.

## Which library

1. `--library` or `-L`, before or after the command's name
2. else `MEMLIB_LIBRARY`
3. else the library whose `directories` setting holds the working directory; the nearest wins
4. else the `default` setting, which the first `memlib init` sets

The value is a configured name or a [location](stores.md). One that is not found is an error: only `init` builds one.

A command in one of memlib's messages works as printed, once you fill in any word in capitals. It ends in `-L` unless a
bare command would reach the same library from every directory, and it has `--home` if you gave that. On Windows it is
quoted for cmd, PowerShell and Git Bash alike, but a word with `$`, `%`, `"` or a backtick is for PowerShell only.
"""
SHARED = re.compile(r"^  (-L, --library|--json|-h, --help) .*(\n {10,}\S.*)*\n?", re.MULTILINE)


def own_help(command, name, root):
    """Return the command's help, without the options that the commands share."""
    whole = command.get_help(click.Context(command, root, name, terminal_width=100))
    own = SHARED.sub("", whole).rstrip().removesuffix("Options:").rstrip()
    return f"### memlib {name}\n\n```text\n{own}\n```\n"


def reference():
    """Return the text of docs/commands.md."""
    exits = "".join(f"| {code.value} | {EXITS[code]} |\n" for code in ExitCode)
    settings = "".join(
        f"| `{key}` | {'none' if setting.default in ('', []) else f'`{setting.default}`'} | {setting.meaning} |\n"
        for key, setting in SETTINGS.items()
    )
    root = click.Context(memlib, info_name="memlib", **memlib.context_settings)
    commands = {name: memlib.get_command(root, name) for name in memlib.list_commands(root)}
    plain = [f"`{name}`" for name, command in commands.items() if not any("--json" in p.opts for p in command.params)]
    parts = [
        OPENING.format(without_json=" and ".join([", ".join(plain[:-1]), plain[-1]])),
        f"## Exit codes\n\n| Exit | Meaning |\n|---|---|\n{exits}",
        f"## Settings\n\nChange them with `memlib config`.\n\n| Key | Default | Meaning |\n|---|---|---|\n{settings}",
    ]
    for title, names in GROUPS.items():
        parts.append(f"## {title}\n")
        parts += (own_help(commands[name], name, root) for name in names)
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
