"""Some weeks in the life of two libraries, with every kind of pass and the reads between them."""

import json
import re
from functools import partial
from pathlib import Path

from memlib import Config
from tests.commands.distill.talk import fact, lines, record, reply
from tests.emulators.model import ModelServer
from tests.released.session import marked, session

HAND_KEPT = Path(__file__).parents[1] / "samples" / "v1-kept"
MEMORY = "notes/Memory"
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')

FROM_A_PHONE = """\
# Addendum — Hive check

Session: phone. Mode: disconnected. Subject: bees.

Forgot the smoker again.

## -> long | bees

- [stated] hive_count: 4
- [inferred] Ida prefers morning inspections.
  - The bees are calmer then.

## -> short | bees

- Feeder: topped up
- Hive tool lent to Oskar until 2025-03-10
- Waiting for the vet to send the mite results

## -> index | library-wide

- pointer: Hive log · `../log.md` · inspections

## -> carry | Hive log, as entry 3

3. Queen seen in hive 2.
"""
WHOLE_ADDENDUM = """\
# Addendum — Fence down

Subject: garden.

## -> long | garden

- [stated] The north bed gets five hours, now that the fence is down.
  supersedes: "three hours of sun"

## -> short | veg patch

- Leeks: sown under glass

## -> long | kitchen

- [stated] tile_colour: sea green
- A parcel for 14 QUINCE LANE went astray.
"""
LATE_NOTE = """\
Subject: me.

## -> long | me

- [stated] home_address: 14 Quince Lane
- The courier leaves parcels behind 14 Quince Lane, in the porch.
"""


def filing(user):
    user.run("status")
    user.run("init notes --owner Ida")
    user.write("notes/log.md", "# Hive log\n\n1. Opened in April.\n2. Fed syrup.\n")
    user.run(
        "file -s garden --title 'Beds agreed' --writer desk --long '[stated] bed_height: 45 cm'"
        " --long 'The north bed gets three hours of sun.' --short 'Seeds: ordered' --short 'Open: buy twine'"
        " --pointer 'Planting plan · ../plan.md · by month'"
    )
    user.run(
        "file -s me --long '[stated] coffee_order: black' --long '[stated] home_address: 14 Quince Lane'"
        " --long '[stated] Zoë’s locker code is 7731-QX'"
    )
    user.write(f"{MEMORY}/mem-2025-03-03T0830Z.md", FROM_A_PHONE)
    user.write(f"{MEMORY}/mem-2025-03-03T0831Z.md", "")
    user.run("context")
    user.run("facts")
    user.run("search seeds")
    user.run("status")
    user.call("waiting")
    user.run("absorb --dry-run")
    user.run("absorb")
    (user.home / MEMORY / "mem-2025-03-03T0831Z.md").unlink()
    user.run("absorb")


def changing(user):
    user.wait(days=2)
    user.run("file -s garden --short 'Seeds: arrived' --drop '\"buy twine\": bought' --drop 'the shed roof is done'")
    user.run("file -", input=WHOLE_ADDENDUM)
    user.run("correct coffee_order 'flat white'")
    user.run("file -s me --long '[stated] coffee_order: espresso'")
    reading(user)
    user.run("absorb")
    user.chapter += ", absorbed"
    reading(user)
    user.run("context --budget 900")
    user.run("context --budget 1500 --query 'how high are the beds'")
    user.run("search seeds --history --limit 3")
    user.run("search bed --stated -s garden --since 2025-03-04")
    user.run("search bed --until 2025-03-03")
    user.run("facts -s kitchen")
    user.run("log")
    user.run("list --archived")
    user.run("correct coffee_order 'flat white' -s me")


def reading(user):
    user.run("context")
    user.run("facts")
    user.run("history coffee_order")
    user.run("search seeds north coffee")
    user.call("recall", "How much sun does the north bed get?")
    user.call("state")


def judging(user):
    user.wait(days=1)
    user.run(
        "file -s kitchen --short 'Ordered 40 boxes of tiles' --short 'Ordered 12 bags of grout'"
        " --short 'The stopcock is behind the dishwasher' --short 'Waiting for the electrician'"
        " --short '[inferred] the leak is under the sink'"
    )
    user.call("sheets")
    user.run("absorb --plan-out plan.md -s kitchen")
    plan = user.read("plan.md")
    user.write("plan.md", re.sub(r"keep s1 .*", "write s1: Ordered 50 boxes of tiles", plan))
    user.run("absorb --plan plan.md")
    plan = re.sub(r"keep s1 .*\nkeep s2 .*", "write s1 s2: Ordered 40 boxes of tiles and 12 bags of grout", plan)
    plan = re.sub(r"keep s4 .*", "drop s4: she came on Tuesday", plan).replace("keep s3", "promote s3")
    user.write("plan.md", plan)
    user.run("absorb --plan plan.md --packet-out packet.md")
    user.run("absorb --plan plan.md --editor Ida --reader Oskar")
    user.run("absorb --plan plan.md")


def carrying(user):
    user.run("carry")
    user.run("carry --yes")
    user.run("undo")


def retiring(user):
    user.wait(days=40)
    user.run("retire --days 14")
    first, second, third, *_ = user.call("stale", days=14, subject="bees").items
    user.run("retire --days 14 -s bees --drop all")
    user.run(f"retire --days 14 -s bees --confirm {first.id} --promote {second.id} --drop {third.id} --dry-run")
    user.run(f"retire --days 14 -s bees --confirm {first.id} --promote {second.id} --drop {third.id}")


def restructuring(user):
    user.run("alias 'veg patch' garden --dry-run")
    user.run("alias 'veg patch' garden")
    user.run("split garden --dry-run")
    user.run("split garden")
    user.run("split garden --yes")
    user.run("route veg patch")
    user.run("file -s 'veg patch' --long '[stated] bed_height (now): 60 cm' --short 'Leeks: planted out'")
    user.run("absorb")
    user.run("history bed_height")
    user.run("undo")
    user.call("entries", 3)


def interrupting(user):
    user.run("file -s garden --long 'The soil is heavy clay.' --short 'Compost: turned'")
    user.kill("absorb", at=("before", "replace", "02-short-term.md"))
    user.run("context")
    user.run("facts -s garden")
    user.run("search clay compost")
    user.run("status")
    user.run("doctor")
    user.run("absorb")


def repairing(user):
    record = user.read(f"{MEMORY}/01-long-term.md")
    user.write(f"{MEMORY}/01-long-term.md", re.sub(r"(?s)#### \S+ · Hive check.*?<!-- /mem \w+ -->\n", "", record))
    state = user.read(f"{MEMORY}/02-short-term.md")
    user.write(f"{MEMORY}/02-short-term (conflicted copy).md", f"{state}\n## bicycle\n\n- Chain: needs oil\n")
    user.run("doctor")
    user.run("doctor --fix")
    user.run("doctor --fix --yes")


def importing(user):
    user.write("old/MEMORY.md", "# Boat\n\n## Rigging\n\n- The mast is spruce.\n- [stated] mooring: berth 12\n")
    user.run("import old --dry-run")
    user.run("import old")
    user.run("import old")


def write_transcripts(user):
    """Write two conversations. Returns a script for a model that distils each, then reflects on both."""
    said = ["I am allergic to sesame, so use Celsius and watch the recipes.", "I am worn out today. Celsius, please."]
    found = [fact("allergy", "sesame", "I am allergic to sesame"), fact("energy", "worn out today", "I am worn out")]
    recurring = {"kind": "preference", "text": "Prefers temperatures in Celsius.", "episodes": [1, 2]}
    script = [reply(each, summary="Ida wants temperatures in Celsius.") for each in found]
    for day, words in enumerate(said, 1):
        when = {"timestamp": f"2025-04-0{day}T18:00:00Z", "cwd": "/projects/kiln"}
        user.write(f"talk-{day}.jsonl", lines([record("user", words, **when), record("assistant", "Noted.", **when)]))
    return [*script, {"findings": [recurring]}]


def distilling(user):
    script = write_transcripts(user)
    user.run("distill talk-1.jsonl")
    with ModelServer(*script) as server:
        server.configure(Config())
        user.run("distill talk-1.jsonl --dry-run")
        user.run("distill talk-1.jsonl")
        user.run("distill talk-2.jsonl")
        user.run("reflect")
        user.run("absorb --no-model")
    user.run("config set model.provider off")
    user.run("history allergy")
    user.run("search celsius")
    user.run("cleanup --days 13")
    user.run("list --episodes")


def forgetting(user):
    user.run("file -s me --short 'Ask Zoë whether 7731-QX still opens the locker'")
    user.run("forget home_address")
    user.run("forget home_address --yes")
    user.run("forget --text 7731-qx --yes")
    user.write(f"{MEMORY}/mem-2025-03-20T1200Z.md", LATE_NOTE)
    user.run("search quince courier locker --history")
    user.run("read mem-2025-03-20T1200Z.md")
    user.run("absorb")


def refusing(user):
    user.run("file -s garden")
    user.run("file missing.md")
    user.run("history shoe_size")
    user.run("forget shoe_size --yes")
    user.run("read nothing.md")
    user.run("alias orchard garden")
    user.run("search bed --since yesterday")
    user.run("config set context.budget lots")
    user.run("-L nowhere context")
    user.call("search", "bed", limit=0)


def reviewing(user):
    user.run("file -s bees --short 'Feeder: empty'")
    user.run("context --directory /projects/kiln")
    user.run("status")
    user.run("doctor")
    passes = user.call("passes")
    user.call("accounting", min(each.pass_id for each in passes if each.pass_id))


def upgrading(user):
    for path in sorted(HAND_KEPT.rglob("*.md")):
        name, text = path.relative_to(HAND_KEPT).as_posix(), path.read_bytes().decode()
        user.write(f"kept/{name}".replace("2026", "2024"), text.replace("2026", "2024"))
    user.run("init kept")
    user.run("-L kept context --full")
    user.run("-L kept index")
    user.run("-L kept doctor")
    user.run("-L kept upgrade --dry-run")
    user.run("-L kept upgrade --yes")
    user.run("-L kept upgrade --yes")
    user.run("-L kept copy copied --switch")
    user.run("-L kept doctor")


CHAPTERS = [
    filing,
    changing,
    judging,
    carrying,
    retiring,
    restructuring,
    interrupting,
    repairing,
    importing,
    distilling,
    forgetting,
    refusing,
    reviewing,
    upgrading,
]


def play(user):
    for chapter in CHAPTERS:
        user.chapter = chapter.__name__
        chapter(user)


def recording():
    """Play the scenario, and again with `--json`. Returns the lines of each step, then of each file at the end."""
    with session() as plain:
        play(plain)
    with session(as_json=True) as structured:
        play(structured)
    assert plain.files == structured.files, "--json changed what was written"
    steps = {name: _merged(lines, structured.steps[name]) for name, lines in plain.steps.items()}
    return steps | _last_files(plain.files)


def _merged(plain, structured):
    """A step's lines, then those that only `--json` gave. A long text of the output is not repeated."""
    output = "".join(f"{line[2:]}\n" for line in plain if line.startswith("|"))
    more = [_STRING.sub(partial(_shortened, output), line) for line in structured if line not in plain]
    lost = [f"not {line}" for line in plain if line not in structured and not line.startswith("|")]
    return plain + [line if line.startswith("json: ") else f"with --json: {line}" for line in more + lost]


def _shortened(output, string):
    text = json.loads(string[0])
    if len(text) < 200 or text not in output:
        return string[0]
    start = output.index(text)
    return f'"<the output, characters {start} to {start + len(text)}>"'


def _last_files(files):
    """Each file's lines. One that is the same as an earlier file only names it."""
    first, sections = {}, {}
    for name, text in files.items():
        same = first.setdefault(text, name)
        sections[f"at the end: {name}"] = marked("|", text) if same == name else [f"as {same}"]
    return sections
