"""A call of each of `Library`'s methods, on a library that gives it something to return."""

import os

from memlib import Config
from tests.emulators.model import ModelServer
from tests.released import scenario

CRONTAB = """\
#!/bin/sh
PATH=/usr/bin:/bin
if [ "$1" = - ]; then cat >~/.table; elif [ -e ~/.table ]; then cat ~/.table; else echo "no crontab" >&2; exit 1; fi
"""


def stand_in_for_cron(user):
    """Leave only a stand-in for `crontab` on the session's `PATH`, so that no real scheduler is reached."""
    user.write(".bin/crontab", CRONTAB)
    (user.home / ".bin" / "crontab").chmod(0o755)
    os.environ["PATH"] = str(user.home / ".bin")


def call_everything(user):
    user.run("init notes")
    for part in _file_and_absorb, _read, _judge, _keep_up, _distill, _set_up:
        part(user)


def _file_and_absorb(user):
    user.call("init", "other", owner="Ida")
    user.call("open")
    user.call(
        "file", "garden", long=["[stated] bed_height: 45 cm", "It gets three hours of sun."], short=["Seeds: due"]
    )
    user.call("file_addendum", scenario.FROM_A_PHONE)
    user.call("absorb")
    user.call("file", "garden", short=["Seeds (now): arrived"], drop=["the shed roof is done"])
    user.call("correct", "bed_height", "60 cm")
    user.call("file", "garden", long=["[stated] bed_height: 70 cm"])
    user.write(f"{scenario.MEMORY}/mem-2025-03-03T0831Z.md", "")
    user.call("waiting")
    user.call("status")
    user.call("accounting", user.call("absorb").pass_id)


def _read(user):
    for method in "context", "status", "index", "log", "list", "facts", "state", "entries", "passes", "doctor":
        user.call(method)
    user.call("context", budget=600)
    user.call("search", "bed")
    user.call("search_all", "bed")
    user.call("recall", "How high are the beds in the garden?")
    user.call("route", "garden")
    user.call("read", "00-index.md")
    user.call("history", "bed_height")
    for method in "reindex", "embeddings", "sync":
        user.call(method)


def _judge(user):
    user.call("file", "kitchen", short=["Ordered 40 boxes of tiles", "Ordered 12 bags of grout"])
    user.call("sheets")
    user.call("packet", user.call("plan"))
    steps = ["write s1 s2: Ordered 40 boxes of tiles and 12 bags of grout"]
    user.call("rewrite", user.call("sheet", "kitchen").base, steps, "Ida")
    user.call("absorb_rewrites")
    user.wait(days=40)
    user.call("retire", drop=[user.call("stale").items[0].id])


def _keep_up(user):
    user.write("notes/log.md", "1. Opened in April.\n2. Fed syrup.\n")
    user.call("alias", "bees", "hives")
    user.call("split", "garden")
    user.call("undo")
    user.call("carry", agree=True)
    user.write(
        f"{scenario.MEMORY}/02-short-term (conflicted copy).md", user.read(f"{scenario.MEMORY}/02-short-term.md")
    )
    user.call("doctor", fix=True, agree=True)
    user.call("upgrade", agree=True)
    user.call("forget", "bed_height", agree=True)
    user.call("copy", "copied")
    user.write("old/MEMORY.md", "# Boat\n\n- The mast is spruce.\n")
    user.call("import_path", "old")


def _distill(user):
    with ModelServer(*scenario.write_transcripts(user)) as server:
        server.configure(Config())
        user.call("distill", "talk-1.jsonl")
        user.call("distill", "talk-2.jsonl")
        user.call("reflect")
        user.call("flush", on=True, agree=True)
        user.call("distill_unattended", "talk-2.jsonl")
        user.call("flush")
    Config().set("model.provider", None)
    user.call("cleanup", 0)


def _set_up(user):
    stand_in_for_cron(user)
    user.call("probe")
    for method in "schedule", "run_schedule", "scheduled", "unschedule":
        user.call(method)
    user.call("install", "cursor", prove=False)
    user.call("uninstall", "cursor")
    user.call("logout", "dropbox")
