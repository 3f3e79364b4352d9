"""`hook`. That it always exits 0 is seen to by `main`, which also meets the errors that come before this module."""

import sys

import click

from memlib.assistants.hooks.clients import CLIENTS
from memlib.assistants.hooks.events import EVENTS
from memlib.assistants.hooks.firing import fire
from memlib.cli.options import chosen, command
from memlib.cli.output import warn


@command("hook")
@click.argument("event", type=click.Choice(list(EVENTS)))
@click.option("--client", type=click.Choice(CLIENTS), help="Who is calling. [default: worked out from the input]")
def hook_command(event: str, client: str | None, as_json: bool) -> None:
    """Answer an assistant's hook. `memlib install` sets these up.

    Reads the client's JSON on standard input, answers in the client's JSON, and always exits 0. `start` gives the
    context, `prompt` a reminder when the prompt has filing words, and `stop` a request to file when nothing has been.

    \b
      echo '{"prompt": "Remember that I take the train"}' | memlib hook prompt
    """
    answer = fire(event, client, chosen())
    sys.stdout.buffer.write(answer.output)
    sys.stdout.buffer.flush()
    if answer.failure:
        warn(answer.failure)
