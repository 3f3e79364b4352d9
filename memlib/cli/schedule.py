"""`schedule`."""

import click

from memlib.cli.options import command, library
from memlib.cli.output import say, say_json
from memlib.clock import Clock


@command("schedule")
@click.option("--run", is_flag=True, required=True, help="Absorb if that is due. This is what the scheduler calls.")
def schedule_command(run: bool, as_json: bool) -> None:
    """Absorb every day, and sooner when the root fills."""
    from memlib.cli.write import summary
    from memlib.schedule import running

    opened = library()
    done = running.run(opened.location, Clock().now(), lambda: opened.status().pending, opened.absorb)
    say_json(done) if as_json else say(*summary(done.result) if done.result else [done.put_off or "No pass is due."])
