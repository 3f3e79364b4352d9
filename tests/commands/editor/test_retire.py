"""The retire-only pass."""

import io
import json
import re
from copy import deepcopy
from itertools import count

import pytest

from memlib import BadInput, Config, Library
from memlib.cli.upkeep import _ask_about
from tests.backends.memory import MemoryStore
from tests.backends.watched import Killed, Watched, kill_at
from tests.commands.editor.conftest import STATE
from tests.commands.editor.test_unattended import steps
from tests.emulators.model import ModelServer
from tests.passes.test_kills import contents
from tests.support import FakeClock, note, run, sample_in, text, tree

DAY = 86400


def test_each_stale_item_is_kept_confirmed_promoted_or_dropped(kitchen, memory, clock):
    clock.sleep(20 * DAY)
    kitchen.file("kitchen", short=["Hob: chosen", STATE[0]])
    assert not kitchen.stale().items
    grout, leak, quote, stopcock = (item.id for item in kitchen.stale(14).items)
    before = tree(memory)
    assert kitchen.retire(14, drop="all", dry_run=True).removed and tree(memory) == before

    result = kitchen.retire(14, keep=grout, confirm=leak, promote=stopcock, drop="all")
    assert (result.kind, result.pending, kitchen.log()[-1].kind) == ("retire", 1, "retire")
    assert [each.text[2:] for each in result.removed] == STATE[3:]
    assert f"\n- {STATE[4]}\n" in text(memory / "01-long-term.md")
    assert [item.id for item in kitchen.stale(14).items] == [grout] and not kitchen.doctor().findings
    with pytest.raises(BadInput, match=quote):
        kitchen.retire(14, drop=quote)
    kitchen.undo()
    assert (memory / "02-short-term.md").read_bytes() == before["02-short-term.md"]


def test_carried_up_lines_reach_their_subjects_record_without_reviving_an_old_value(kitchen, memory, clock):
    kitchen.file("bath", short=["[stated] Tap finish: brass", "[stated] towel rail by the door"])
    kitchen.absorb()
    clock.sleep(DAY)
    kitchen.file("bath", short="[stated] Tap finish (now): chrome", drop="towel rail by the door: fitted")
    assert len(kitchen.absorb().carried_up) == 2
    kitchen.retire()
    assert "[stated]" not in text(memory / "02-short-term.md").partition("## Carried up")[2]
    assert re.search(
        r"\| bath -->\n\n(- .*\n\n)*- \[stated\] towel rail by the door\n", text(memory / "01-long-term.md")
    )
    assert "- [stated] Tap finish: brass\n" in text(memory / "01-long-term.md")
    assert "brass" not in kitchen.context().text and "towel rail" not in kitchen.context().text
    before = tree(memory)
    assert kitchen.retire().pass_id is None and tree(memory) == before


def test_dropped_words_of_the_user_go_to_the_record_and_text_to_be_carried_stays(kitchen, memory):
    kitchen.file("bath", short="[stated] taps before tiles")
    kitchen.file_addendum("## -> carry | ledger.md\n\n12. paid the tiler\n")
    kitchen.absorb()
    kitchen.retire(0, drop="all")
    assert "taps before tiles" in text(memory / "01-long-term.md")
    assert "paid the tiler" in text(memory / "02-short-term.md") and "taps" not in text(memory / "02-short-term.md")


def test_an_undated_item_starts_to_age(kitchen, memory, clock):
    path = memory / "02-short-term.md"
    path.write_text(text(path).replace("## kitchen", "## car\n\n- MOT to book\n\n## kitchen"), encoding="utf-8")
    kitchen.retire()
    clock.sleep(40 * DAY)
    kitchen.file("garden", short="Seeds: sown")
    kitchen.absorb()
    assert [item.text for item in kitchen.stale(subject="car").items] == ["- MOT to book"]


@pytest.mark.parametrize(("dropped", "removed"), [("s1 s2", 2), ("s1 s2 s3 s4", 0)])
def test_a_model_may_not_retire_most_of_a_subject(kitchen, watched, dropped, removed):
    kept = " ".join(f"s{n}" for n in range(1, 6) if f"s{n}" not in dropped)
    with ModelServer(steps(f"drop {dropped}: long past", f"keep {kept}")) as server:
        server.configure(Config())
        assert len(watched().retire(0, model=True).removed) == removed


def test_without_a_terminal_the_command_lists_and_drops_all_only_with_a_yes(library, memory):
    (memory / "mem-2020-03-01T0900Z.md").write_bytes(note("kitchen", short=STATE))
    library.absorb()
    before = tree(memory)
    first = json.loads(run("retire", "--json").stdout)["items"][0]
    assert run("retire", "--drop", "all").returncode == 1 and tree(memory) == before
    done = run("retire", "--confirm", first["id"], "--drop", "all", "--yes")
    assert done.stdout.count("dropped by the user") == 4 and STATE[0] in text(memory / "02-short-term.md")


def test_a_review_takes_only_clear_answers_and_the_end_of_input_breaks_it_off(kitchen, monkeypatch):
    stale = kitchen.stale(0)
    monkeypatch.setattr("sys.stdin", io.StringIO("don't\n\nD\nconfirm\np\nk\nd\n"))
    ids = [item.id for item in stale.items]
    assert _ask_about(stale) == {
        "keep": (ids[0], ids[4]),
        "drop": (ids[1],),
        "confirm": (ids[2],),
        "promote": (ids[3],),
    }
    with pytest.raises(BadInput, match="broken off"):
        _ask_about(stale)


def test_a_retire_killed_before_or_after_any_store_operation_is_completed_by_a_rerun(thorough):
    config, base = Config(), sample_in(MemoryStore(stable_ids=False))
    Library(base, config, clock=FakeClock()).absorb()
    for entry in [entry for entry in base.list(base.root) if entry.name.startswith("mem-")]:
        base.trash(entry)

    def retire(store):
        Library(store, config, clock=FakeClock()).retire(7, promote="all")

    def result(store):
        return [(*place, re.sub(rb"0002-\w{6}|mem [0-9a-f]{12}", b"", data)) for *place, data in contents(store)]

    retire(undisturbed := deepcopy(base))
    assert b"Promoted from state" in b"".join(data for *_, data in result(undisturbed))
    for step in count():
        store = deepcopy(base)
        try:
            retire(Watched(store, kill_at(step, reads=thorough)))
        except Killed:
            retire(store)
            assert result(store) == result(undisturbed), f"killed at step {step}"
        else:
            break
    assert step > (50 if thorough else 12)
