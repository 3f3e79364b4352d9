"""The connector-kept sample, absorbed by the command. The sample is model-written and model-labelled."""

import json
import re

from tests.support import SAMPLES, copy_sample, run, text, tree

EXPECTED = json.loads(text(SAMPLES / "connector-kept.expected.json"))
NOTICES = {
    "mem-2026-10-02T0815Z.md": ["a different note of this name"],
    "mem-2026-10-06T19-05Z.md": ["no disposition"],
    "mem-2026-10-07T1015Z.md": ["not YAML", "neither waiting nor in absorbed/", "matches no item"],
    "mem-2026-10-08T0700Z.md": ["is empty"],
    "mem-2026-10-08T0701Z.md": ["is binary"],
}


def test_one_pass_gives_all_that_is_expected_and_a_second_changes_nothing(tmp_path):
    memory = copy_sample(tmp_path / "project")
    before = tree(memory)
    done = run("-L", memory, "absorb")
    after = tree(memory)

    assert done.returncode == 3
    for name, lines in EXPECTED["lands_in"].items():
        assert {line: text(memory / name).split("\n").count(line) for line in lines} == dict.fromkeys(lines, 1)
    state = text(memory / "02-short-term.md")
    current, carried_up = state.split("## Carried up from state notes")
    assert [each for each in EXPECTED["state_has"] if each not in current] == []
    latest = re.sub(r"(?m)^ *- earlier \(.*", "", state)
    assert [each for each in EXPECTED["state_lacks"] if each in latest] == []
    assert [each for each in EXPECTED["carried_up"] if each not in carried_up or each in current] == []
    assert [each for each in EXPECTED["index_has"] if each not in text(memory / "00-index.md")] == []
    assert sorted(name for name in after if name.startswith("mem-")) == EXPECTED["held"]
    assert all(after[name] == before[name] for name in EXPECTED["untouched"] + EXPECTED["held"])
    assert {data for name, data in before.items() if not name.startswith("0")} <= set(after.values())
    assert NOTICES.keys() == {*EXPECTED["reported"], *EXPECTED["held"]}
    for name, causes in NOTICES.items():
        said = "\n".join(line for line in done.stderr.splitlines() if line.startswith(f"memlib: {name}"))
        assert [cause for cause in causes if cause not in said] == [], done.stderr

    assert run("-L", memory, "absorb").returncode == 3
    assert tree(memory) == after
