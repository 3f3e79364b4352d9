"""Notes and a routing table for testing the rules without a store."""

from datetime import UTC, datetime

from memlib.format.addendum import read_note
from memlib.format.index import RoutingRow
from memlib.view.routing import Routing
from tests.support import note

NOW = datetime(2026, 11, 3, 9, 14, tzinfo=UTC)
ROUTING = Routing(
    [
        RoutingRow(3, "03-tide-app.md", None, "when the work touches the tide app (Slackwater)"),
        RoutingRow(4, "04-method.md", None, "before building"),
        RoutingRow(5, "05-house.md", None, "when the work touches the kitchen, the café or money"),
        RoutingRow(6, "06-business.md", None, "money; C++"),
    ]
)


def named(stamp, data):
    return read_note(f"mem-{stamp}.md", stamp, data, NOW, NOW)


def on(day, subject="kitchen", **blocks):
    """A note written on this day of October."""
    return named(f"2026-10-{day:02d}T1200Z", note(subject, **blocks))
