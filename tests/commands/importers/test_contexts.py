"""The context after importing a large, untidy folder is one that its owner would want read."""

import re

import pytest

from tests.commands.importers import folders
from tests.commands.importers.folders import bullets, chores, lay_out


@pytest.fixture
def context_after(library, tmp_path):
    def run(files, **options):
        library.import_path(lay_out(tmp_path / "source", files))
        return library.context(**options).text

    return run


def titles(context):
    return re.findall(r"(?m)^## (.*)", context)


def test_an_openclaw_workspace(context_after):
    shown = context_after(folders.openclaw(40))
    assert titles(shown)[:4] == ["Identity", "Operating Doctrine", "assistant", "general"]
    assert "Wren" not in shown.partition("## assistant")[0] and "allergic to nickel" in shown
    assert "- Hard Rules › Never do these:\n  - Email a customer" in shown
    assert chores(400, 60)[-1] in shown and "Counted 39 swifts" in shown and "Counted 0 swifts" not in shown
    assert not re.search("optional|What do they|Notes:|old provider|Last updated|Empty|musing", shown)


def test_claude_code_projects(context_after):
    shown = context_after(folders.claude_code(24), directory="/srv/pot-shop")
    assert "\n- Deploy on Fridays only" in shown and "Never deploy" not in shown
    assert all(f"- [{kind}" in shown for kind in ("feedback_kiln_0", "reference_web_shop_23"))
    assert all(f"  - Feedback {number} in short" in shown for number in range(0, 24, 4))
    assert "originSessionId" not in shown and "do not all fit" not in shown


def test_every_rule_in_short_and_the_index_come_before_any_rules_history(context_after):
    rule = "---\nname: rule-{0}\ndescription: Short form of rule {0}.\ntype: feedback\n---\n{1}".format
    files = {f"feedback_{number}.md": rule(number, f"How rule {number} came about. " * 40) for number in range(20)}
    shown = context_after(
        files | {"MEMORY.md": "# Index\n- Never wipe the seed bank", "topic.md": bullets(chores(0, 99))}
    )
    assert shown.count("Short form") == 20 and "Never wipe the seed bank" in shown and chores(0, 1)[0] in shown
    assert "do not all fit" not in shown


def test_a_long_index_leaves_room_for_every_file_and_for_what_was_filed(library, context_after):
    library.file("son", long="[stated] allergy: kiwi")
    rules = {f"{number}.md": f"---\ntype: feedback\n---\n{chores(number, 1)[0]}" for number in range(10)}
    shown = context_after({"MEMORY.md": bullets(chores(500, 300)), "van.md": "Diesel", "wheel.md": "Electric", **rules})
    assert all(words in shown for words in (chores(500, 1)[0], chores(9, 1)[0], "Diesel", "Electric", "allergy: kiwi"))


def test_a_memory_bank(context_after):
    shown = context_after(folders.memory_bank())
    assert titles(shown)[0] == "projectbrief" and "make dev" in shown
    assert shown.count("[2025-05-30 09:30:00]") == 1 and "[2025-01-01 09:30:00]" not in shown


def test_a_vault(library, context_after):
    shown = context_after(folders.vault(30))
    assert not re.search(r"#seedling|tags:|!\[\[|dataview|%%|\{\{|mood|yesterday|\[ \]|their number|Excalidraw", shown)
    assert {"Clients/Aske/Terms", "Birk", "Topics/Philosophy/Identity", "journal", "Harbour Walk"} < set(titles(shown))
    assert "Identity" not in titles(shown) and "Home" not in shown
    assert library.search("seedling")


def test_what_only_looks_like_markup_is_shown(context_after):
    lines = ["Colour: #ff0000", "#general", "Greeting: `{{name}}`", "[[Ida]]", "Mood: 🙂", "Priority: !!"]
    shown = context_after({"team.md": f"{bullets(lines)}\nThe boat that we sold was this:\n\n![[tern.png]]"})
    assert all(line in shown for line in [*lines, "The boat that we sold"])


def test_a_graph_shows_what_is_known_of_each_entity(context_after):
    shown = context_after(folders.graph(40))
    assert titles(shown)[0] == "Identity" and all(chores(number, 1)[0] in shown for number in range(40))
