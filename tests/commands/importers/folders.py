"""Large, untidy folders of invented notes, each laid out as its tool lays it out.

    python -m tests.commands.importers.folders FOLDER

writes one of each kind there, to import and read.
"""

import json
import os
import sys
from datetime import UTC, date, datetime, timedelta
from itertools import cycle, product
from pathlib import Path

from tests.commands.importers.sources import database, json_lines, write

FIRST_DAY = date(2025, 1, 1)
THINGS = ["kiln", "glaze shelf", "invoice run", "van", "wheel", "web shop", "clay order", "market stall", "drain"]
DOINGS = ["Checked", "Repaired", "Priced", "Cleaned", "Asked Wanda about", "Postponed work on", "Photographed"]
PLACES = ["Harbour", "Orchard", "Lantern", "Quarry", "Meadow", "Juniper", "Anchor", "Willow", "Cobalt", "Saffron"]
KINDS = ["Walk", "Recipe", "Essay", "Lecture", "Garden", "Trail", "Bakery", "Choir", "Museum", "Puzzle"]


def chores(number, count):
    return [
        f"{DOINGS[(number + at) % 7]} the {THINGS[(number + 2 * at) % 9]}, which took {10 + number + at} minutes"
        for at in range(count)
    ]


def bullets(lines):
    return "".join(f"- {line}\n" for line in lines)


def days(count):
    return [(number, FIRST_DAY + timedelta(number)) for number in range(count)]


def daily_notes(count=365, lines=12):
    """The notes of so many days. The last line of each names its day's number."""
    return {
        f"memory/{day}.md": f"# {day:%Y-%m-%d %A}\n\n## Morning\n{bullets(chores(number, lines - 1))}\n## Evening\n"
        f"- Counted {number} swifts\n"
        for number, day in days(count)
    }


def openclaw(count=120):
    return daily_notes(count) | {
        "SOUL.md": "# SOUL.md\n\nYou are curious and blunt.\n",
        "IDENTITY.md": "- **Name:** Wren\n- **Creature:** a kiln sprite\n",
        "AGENTS.md": "Read the memory files first.\n",
        "USER.md": "# USER.md - About Your Human\n\n- **Name:** Tove Lind\n- **What to call them:** Tove\n"
        "- **Pronouns:** _(optional)_\n- **Notes:**\n- **Timezone:** Europe/Oslo\n\n## Context\n\n"
        "_(What do they care about?)_\n\nRuns a pottery, and is allergic to nickel.\n",
        "MEMORY.md": "# MEMORY.md - Long-Term Memory\n\n## 🐦 Identity\n- **Name:** Wren\n- **Born:** 2025-01-01\n\n"
        "## Tove\n- Sells at the Saturday market\n\n## Hard Rules\n**Never do these:**\n- Email a customer\n"
        "- Order clay\n\n## Projects\n### Web shop\n- ~~Hosted at the old provider~~\n- Hosted at home\n"
        f"### Rules\n- Prices include tax\n\n## Lessons\n{bullets(chores(400, 60))}\n---\n*Last updated: 2025-04-30*\n",
        "memory/2025-02-03-1412.md": "# Session: 2025-02-03 14:12:09 UTC\n\nuser: is it raining\nassistant: yes\n",
        "memory/archive/2024-12-30.md": "- First contact\n",
        "memory/dreaming/light/2025-02-03.md": "A generated musing.\n",
        "memory/heartbeat-state.json": '{"lastChecks": {}}',
        "memory/suppliers.md": "# Suppliers\n\n| Name | Sells |\n|---|---|\n| Aske | clay |\n\n## Empty\n",
        "skills/weather/SKILL.md": "---\nname: weather\n---\nLook outside.\n",
    }


def claude_code(count=40):
    files = {}
    for folder, rule in ("-srv-pot-shop", "Deploy on Fridays only"), ("C--code-tide-table", "Never deploy on Fridays"):
        index = ["# Memory Index\n", f"- {rule}"]
        for number, kind in zip(range(count), cycle(["feedback", "project", "project", "reference"])):
            name = f"{kind}_{THINGS[number % 9].replace(' ', '_')}_{number}"
            hook = f"{kind.title()} {number} in short: {chores(number, 1)[0].lower()}"
            index.append(f"- [{name}]({name}.md) — {hook}")
            files[f"projects/{folder}/memory/{name}.md"] = (
                f"---\nname: {name}\ndescription: {hook}\nmetadata: \n  node_type: memory\n  type: {kind}\n"
                f"  originSessionId: 0a{number}\n  modified: {FIRST_DAY + timedelta(number)}T10:00:00.000Z\n---\n\n"
                f"{'. '.join(chores(number, 9))}.\n\n**Why:** {chores(number, 1)[0]}.\n\n"
                f"**How to apply:**\n{bullets(chores(number + 50, 4))}"
            )
        files[f"projects/{folder}/memory/MEMORY.md"] = "\n".join(index)
        files[f"projects/{folder}/memory/user_role.md"] = (
            "---\nname: Role\ndescription: Who the user is\ntype: user\n---\nA potter who codes in the evenings.\n"
        )
    return files | {"settings.json": "{}"}


def vault(count=100):
    files = {
        f"Journal/{day:%Y/%m-%B/%d.%m.%Y}.md": f"---\ntags: [daily]\nmood:\n---\n<< [[yesterday]] | [[tomorrow]] >>\n"
        f"## Tasks\n- [ ] \n## Log\n{bullets(chores(number, 2))}\n```dataview\nLIST FROM #daily\n```\n"
        for number, day in days(count)
    }
    for number, (kind, place) in zip(range(count), product(KINDS, PLACES), strict=False):
        files[f"Notes/{place} {kind}.md"] = (
            f"---\ntags:\n  - {kind.lower()}\naliases: []\n"
            f"date created: {FIRST_DAY + timedelta(3 * number):%A, %B %d %Y}\n"
            f"---\n# {place} {kind}\n#seedling #{kind.lower()}\n\n![[{place}.png]]\n\n{chores(number, 1)[0]}.\n\n"
            f"## More\n{bullets(chores(number + 1, 6))}\n%% to tidy %%\n## Links\n"
        )
    return files | {
        "99 Templates/Person.md": "---\nborn:\n---\n# {{title}}\nAlways ask for their number\n",
        "Drawings/Plan.excalidraw.md": "# Excalidraw Data\n## Text Elements\nkiln ^a1\n",
        "Topics/Philosophy/Identity.md": "The ship keeps its name while every plank is changed.\n",
        "Clients/Aske/Terms.md": "Payment is due in 30 days.\n",
        "Clients/Birk/Terms.md": "Payment is due at once.\n",
        "Clients/Birk/2025-03-04.md": "They want forty mugs.\n",
        "Home.md": "![[Dashboard.base]]\n\n```tasks\nnot done\n```\n",
        ".obsidian/app.json": "{}",
        "Attachments/Harbour.png": b"\x89PNG\r\n\x1a\n",
    }


def basic_memory(count=40):
    return {
        f"decisions/decision-{number}.md": f"---\ntitle: {PLACES[number % 10]} {KINDS[number // 10]} plan\ntype: note\n"
        f"permalink: decisions/decision-{number}\nstatus: {'accepted' if number % 4 else 'superseded'}\ntags:\n- plan\n"
        f"created: {FIRST_DAY + timedelta(number)}\n---\n\n## Observations\n"
        f"{bullets(f'[decision] {chore} #plan' for chore in chores(number, 5))}\n## Relations\n- part_of [[Studio]]\n"
        for number in range(count)
    }


def memory_bank(count=150):
    log = (f"[{day} 09:30:00] - {chores(number, 1)[0]}\n\n" for number, day in days(count))
    return {
        "memory-bank/projectbrief.md": "# Project Brief\n\nA tide table for kayakers, which works offline.\n",
        "memory-bank/activeContext.md": f"# Active Context\n\n## Current Focus\n{bullets(chores(0, count))}",
        "memory-bank/decisionLog.md": f"# Decision Log\n\n*\n\n## Decisions\n\n{''.join(log)}",
        "memory-bank/techContext.md": "# Tech Context\n\nBuilt with Elm. Run:\n\n```sh\nmake dev\n```\n",
    }


def structured(count=60):
    episodes = {f"episodes/live/{day}.md": f"## 15:30\n{chores(number, 1)[0]}.\n" for number, day in days(count)}
    return episodes | {
        "profile.md": "Tove Lind, a potter in Oslo.\n",
        "shared/soul.md": "Be brief.\n",
        "shared/preferences.md": "- Metric units\n",
        "shared/decisions.md": "".join(f"## {day}\n{bullets(chores(number, 3))}" for number, day in days(count)),
        "procedures/firing.md": "1. Load\n2. Wait\n3. Wait\n",
        "sessions/one.md": "A raw log.\n",
    }


def graph(count=100):
    names = ["default_user", *(f"{place} {kind}" for kind, place in product(KINDS, PLACES))][:count]
    entities = (
        {"type": "entity", "name": name, "entityType": "thing", "observations": chores(number, 6)}
        for number, name in enumerate(names)
    )
    relations = ({"type": "relation", "from": names[0], "to": name, "relationType": "likes"} for name in names[1:])
    return {"memory.jsonl": json_lines(*entities, '{"type": "entity", "na', *relations)}


def claude_ai(count=12):
    about = f"**Work context**\n\nTove runs a pottery.\n\n{'. '.join(chores(0, 9))}.\n\n**Top of mind**\n\nA new kiln."
    projects = {f"{at:08x}-0000": f"**Purpose**\n\n{'. '.join(chores(at, 20))}." for at in range(count)}
    return {"memories.json": json.dumps([{"conversations_memory": about, "project_memories": projects}])}


def facts_table(path, count=300):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (f"('{THINGS[at % 9].replace(' ', '_')}_{at}', 'shelf {at}', '{day}')" for at, day in days(count))
    return database(path, f"CREATE TABLE facts (key, value, created_at); INSERT INTO facts VALUES {', '.join(rows)};")


def lay_out(folder, files):
    """Write the files as a copy leaves them, all with one time."""
    copied = datetime(2026, 1, 15, tzinfo=UTC).timestamp()
    for path in write(folder, files).rglob("*"):
        os.utime(path, (copied, copied))
    return folder


if __name__ == "__main__":
    for kind in openclaw, claude_code, vault, basic_memory, memory_bank, structured, graph, claude_ai:
        lay_out(Path(sys.argv[1], kind.__name__), kind())
    facts_table(Path(sys.argv[1], "facts_table", "memory.db"))
