"""`carry`."""

import sys
from typing import TYPE_CHECKING

import click

from memlib.cli.asking import can_ask, confirmed, left_undone
from memlib.cli.options import command, library
from memlib.cli.output import ExitCode, say, say_json, show, warn
from memlib.format.amounts import counted

if TYPE_CHECKING:
    from memlib.commands.carry.run import Carry


@command("carry")
@click.argument("id", required=False)
@click.option("--at", metavar="POSITION", help="With ID, another position: end, 'after \"LINE\"' or 'entry N'.")
@click.option("--yes", is_flag=True, help="Add the texts without asking.")
def carry_command(id: str | None, at: str | None, yes: bool, as_json: bool) -> None:
    """Add waiting text to a file outside the library.

    It shows each text that a note left for a file in External Pointers, or the one with this ID, and asks. Without a
    terminal or --yes it only lists them. If a text is refused it exits 3, or 1 where --yes carried nothing.
    """
    shown = set()

    def agree(text: "Carry") -> bool:
        shown.add(text.id)
        show(_described(text), as_json)
        return confirmed("Take it out of state?" if text.is_there else "Add it to that file?", yes)

    can_agree = yes or can_ask()
    result = library().carry(id, agree=agree if can_agree else False, at=at)
    carried = [text for text in result.texts if text.outcome == "carried"]
    refused = [text for text in result.texts if text.outcome == "refused"]
    if as_json:
        say_json(result)
    elif not result.texts:
        say("No text waits in state to be carried.")
    else:
        say(*(line for text in result.texts if text.id not in shown for line in _described(text)))
        say(*(f"[{text.id}] is in {text.target}, verified, and has left state." for text in carried))
    warn(*(f"[{text.id}] was refused and stays in state. {text.refusal}" for text in refused))
    if not can_agree and any(text.outcome == "waiting" for text in result.texts):
        left_undone("Nothing was written. To carry only one text, give its ID.")
    if names := result.in_addenda:
        warn(f"More waits in {counted(len(names), 'addendum', 'addenda')} ({', '.join(names)}). Run `memlib absorb`.")
    if refused:
        sys.exit(ExitCode.FAILED if yes and not carried else ExitCode.NEEDS_A_PERSON)


def _described(text: "Carry") -> list[str]:
    fields = {"File": text.target, "Position": text.position}
    if text.position and text.is_there:
        fields["Position"] = f"{text.position}, where it stands already"
    return [
        f"[{text.id}] {text.subject or 'state'}: carry to {text.destination}",
        *(f"  {name}: {value}" for name, value in fields.items() if value),
        "",
        *text.text.split("\n"),
        "",
    ]
