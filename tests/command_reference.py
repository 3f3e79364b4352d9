"""`python -m tests.command_reference` rewrites docs/commands.md from `--help` and the settings."""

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

Results go to standard output, and notices and errors to standard error. With `--json` the result is one JSON object;
a command that fails prints none. Input and output are UTF-8 in any locale.

## Which library

1. `--library` or `-L`, before or after the command's name
2. else `MEMLIB_LIBRARY`
3. else the library whose `directories` setting holds the working directory; the nearest wins
4. else the `default` setting, which the first `memlib init` sets

The value is a configured name or a location: a folder (the project's, or its `Memory`), or `git:` and a path or URL
(see [git.md](git.md)). A library that is not found is an error. Only `init` builds one.

`MEMLIB_HOME` puts the configuration, clones and caches in one folder. Otherwise they go where the platform expects,
and `memlib config` prints the path of the configuration.
"""


def helps(command, name, parent):
    """The help of a command and of each command below it."""
    context = click.Context(command, parent, name, terminal_width=100)
    yield f"### {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from helps(command.get_command(context, inner), inner, context)


def reference():
    exits = "".join(f"| {code.value} | {EXITS[code]} |\n" for code in ExitCode)
    settings = "".join(
        f"| `{key}` | {'none' if setting.default in ('', []) else f'`{setting.default}`'} | {setting.meaning} |\n"
        for key, setting in SETTINGS.items()
    )
    parts = [
        OPENING,
        f"## Exit codes\n\n| Exit | Meaning |\n|---|---|\n{exits}",
        f"## Settings\n\nChange them with `memlib config`.\n\n| Key | Default | Meaning |\n|---|---|---|\n{settings}",
    ]
    root = click.Context(memlib, info_name="memlib", **memlib.context_settings)
    for title, modules in GROUPS.items():
        names = [name for each in modules.values() for name in each]
        parts.append(f"## {title}\n")
        parts += (part for name in names for part in helps(memlib.get_command(root, name), name, root))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
