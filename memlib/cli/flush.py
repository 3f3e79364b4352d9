"""`distill --flush`, and what the user is told before any conversation leaves the machine."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from memlib.cli.asking import confirmed, give_up
from memlib.cli.options import library
from memlib.cli.output import say, say_json, warn
from memlib.format.amounts import counted

if TYPE_CHECKING:
    from memlib.commands.distill.flush import Flush


def switch_or_show(on: bool | None, yes: bool, as_json: bool) -> None:
    def agree(flush: "Flush") -> bool:
        warn(disclosure(flush.library, flush.destination, flush.every))
        if not confirmed("Switch it on?", yes):
            give_up()
        return True

    flush = library().flush(on, agree=agree)
    if as_json:
        say_json(flush)
    else:
        say(*_lines(flush))


def disclosure(name: str, destination: str | None, every: int) -> str:
    return (
        f"With the flush on, {_what_goes(name, destination, every)} Passwords and access keys are taken out where "
        "memlib knows them."
    )


def _what_goes(name: str, destination: str | None, every: int) -> str:
    return (
        f"the text of every conversation that uses the library “{name}” goes to "
        f"{destination or 'the model, once one is set'}, after every {counted(every, 'response')} and at its end. "
        "The names of the library's fact keys go with it."
    )


def _lines(flush: "Flush") -> Iterator[str]:
    if flush.on:
        yield f"The flush is on: {_what_goes(flush.library, flush.destination, flush.every)}"
    else:
        yield f"The flush is off for “{flush.library}”."
    if last := flush.last:
        outcome = f" and failed: {last['failure']}" if last["failure"] else "."
        yield f"The last one ran at {last['time']}{outcome}"
        yield from (f"{fate:8} {line}" for fate in ("kept", "refused") for line in last.get(fate, ()))
