"""Two names of one subject."""

from itertools import count

import pytest

from memlib import BadInput, Config, Library
from memlib.format.state import read_state
from tests.backends.memory import MemoryStore
from tests.backends.watched import WRITES, Killed, Watched, kill
from tests.commands.restructure.test_split import absorb, findings
from tests.commands.test_undo import edit
from tests.support import SAMPLES, FakeClock, copy_sample, text, tree

BY_HAND = """## Allotment (2026-09-01)

*(Ask before digging.)*

- Rent: paid
- Seeds: ordered
  - and labelled

### Shed

- Lock: stiff

### Pond

- Pump: off

---

## Garden

State as of 2026-10-01.

- Rent: paid
- Seeds: sown

### Pond

- Frogs: back

## Home

### Car

- Tyres: worn

#### Insurance

- Renewal: May

### Roof

- Leak: none

"""


def state(memory):
    """Each entry's items, with their sub-headings and days."""
    entries = read_state(text(memory / "02-short-term.md").split("\n")).entries
    assert len({entry.subject for entry in entries}) == len(entries)
    return {
        entry.subject: [(*(sub.title for sub in item.group), item.text, f"{item.time:%m-%d}") for item in entry.items]
        for entry in entries
    }


@pytest.fixture
def drifted(watched):
    library = watched()
    absorb(library, "garden", long="[stated] bed_height: 30 cm", short="Seeds: ordered")
    library._clock.sleep(86_400)
    absorb(library, "veg patch", long="[stated] bed_height: 45 cm", short=["Hose: split", "Open: buy twine"])
    return library


def test_two_names_become_one_entry_one_route_and_one_set_of_facts(memory, drifted):
    drifted.file("veg patch", long="[stated] bed_height: 60 cm", short="Seeds: sown", drop='"Open: buy twine" bought')
    before = tree(memory)
    assert (drifted.alias("Veg Patch", "garden", dry_run=True).items, tree(memory)) == (2, before)
    assert "bed_height: 30 cm" in drifted.alias("veg patch", "garden").notices[0]
    assert state(memory) == {
        "garden": [("- Seeds: ordered", "11-03"), ("- Hose: split", "11-04"), ("- Open: buy twine", "11-04")]
    }
    assert "- `veg patch` is another name for `garden`." in drifted.index().text
    assert not drifted.alias("veg patch", "garden").changes

    assert drifted.split("veg patch").moved == 2
    assert drifted.absorb().entries == {"03-garden.md": 1}
    assert state(memory) == {
        "garden": [("- Seeds: sown\n  - earlier (2026-11-03): Seeds: ordered", "11-04"), ("- Hose: split", "11-04")]
    }
    assert drifted.context().text.count("] bed_height") == 1
    assert findings(drifted) == []


def test_hand_written_items_keep_their_dates_and_sub_headings(memory, library):
    edit(memory / "02-short-term.md", "## Carried up", f"{BY_HAND}## Carried up")
    before = tree(memory)["02-short-term.md"]
    assert "one label" in library.alias("allotment", "garden").notices[0]
    assert state(memory)["Garden"][1:] == [
        ("- Rent: paid", "10-01"),
        ("- Seeds: sown", "10-01"),
        ("- Seeds: ordered\n  - and labelled", "09-01"),
        ("Shed", "- Lock: stiff", "09-01"),
        ("Pond", "- Frogs: back", "10-01"),
        ("Pond", "- Pump: off", "09-01"),
    ]
    assert "Ask before digging" in text(memory / "02-short-term.md")
    library.alias("car", "the van")
    after = state(memory)
    assert list(after) == ["Garden", "Home", "the van"]
    assert [item[:-1] for item in after["the van"]] == [("- Tyres: worn",), ("Insurance", "- Renewal: May")]
    assert "Car\n" not in text(memory / "02-short-term.md")
    library.undo(), library.undo()
    assert (tree(memory)["02-short-term.md"], library.route("car").reason) == (before, "no row from 03 up names it")


def test_two_entries_of_the_old_name_both_go(memory, library):
    twice = "## Plot\n\n- Rent: paid\n\n## plot\n\n- Rent: paid\n\n"
    edit(memory / "02-short-term.md", "## Carried up", f"{twice}## Carried up")
    library.alias("plot", "garden")
    assert {subject: len(items) for subject, items in state(memory).items()} == {"garden": 1}


def test_chains_lead_to_the_last_name_and_a_circle_turns_the_alias_round(memory, drifted):
    drifted.alias("veg patch", "garden")
    assert "renames" in drifted.alias("garden", "plot").notices[0]
    absorb(drifted, "veg patch", short="Hose (now): mended")
    assert [item[0] for item in state(memory)["plot"]] == [
        "- Seeds: ordered",
        "- Hose (now): mended",
        "- Open: buy twine",
    ]
    drifted.alias("plot", "veg patch")
    assert list(state(memory)) == ["veg patch"]
    assert "another name for veg patch" in drifted.route("garden").reason
    edit(memory / "00-index.md", "## 3. Folders", "- veg patch is another name for plot\n\n## 3. Folders")
    assert len({drifted.split(name, dry_run=True).file for name in ("garden", "plot", "veg patch")}) == 1


def test_names_that_cannot_be_joined_are_refused(memory, drifted):
    drifted.alias("veg patch", "garden")
    before = tree(memory)
    for old, new, advice in [
        ("gardne", "plot", "Did you mean “garden”"),
        ("veg patch", "boat", "memlib alias garden boat"),
        ("garden", "garden", "same"),
        ("garden", "Identity", "every session"),
        ("general", "garden", "no subject"),
    ]:
        with pytest.raises(BadInput, match=advice):
            drifted.alias(old, new)
    assert tree(memory) == before


def test_an_old_name_with_a_file_gives_it_to_the_new_name_or_is_gathered_into_that_one_s(tmp_path):
    memory = copy_sample(tmp_path / "sample")
    library = Library.open(memory)
    assert library.alias("tide app", "tides").file == library.route("tides").file == "03-tide-app.md"
    assert list(state(memory)) == ["Kitchen", "tides"]
    assert "memlib split method" in library.alias("tides", "method").notices[-1]
    assert {library.route(name).file for name in ("tide app", "tides", "Slackwater")} == {"04-method.md"}
    assert library.split("method").moved == 1
    assert "Harmonic" in text(memory / "04-method.md") and "Harmonic" not in text(memory / "03-tide-app.md")


@pytest.mark.parametrize("name", ["02-short-term.md", "02-short-term (conflicted copy).md", "00-index.md"])
def test_an_older_copy_does_not_bring_the_old_name_back(memory, drifted, name):
    older = tree(memory)[name.replace(" (conflicted copy)", "")]
    drifted.alias("veg patch", "garden")
    absorb(drifted, "veg patch", short="Hose: mended")
    expected = {subject: sorted(items) for subject, items in state(memory).items()}
    (memory / name).write_bytes(older)
    assert findings(drifted, fix=True, agree=True) == []
    assert {subject: sorted(items) for subject, items in state(memory).items()} == expected
    assert "another name" in drifted.route("veg patch").reason


def test_undo_parts_the_names_again_around_a_later_edit(memory, drifted):
    before = state(memory)
    drifted.alias("veg patch", "garden")
    edit(memory / "02-short-term.md", "## garden", "## boat\n\n## garden")
    drifted.undo()
    assert state(memory) == {"boat": [], **before}


@pytest.mark.parametrize("finish", ["alias", "absorb"])
def test_an_alias_killed_at_any_step_is_finished(finish):
    def dying(step):
        calls = count()
        return lambda moment, operation, _: operation in WRITES and next(calls) == step and kill()

    config = Config()
    for step in count():
        store = MemoryStore()
        for path in (SAMPLES / "connector-kept" / "Memory").glob("0*"):
            store.create(store.root, path.name, path.read_bytes())
        library = Library(store, config, clock=FakeClock())
        try:
            Library(Watched(store, dying(step)), config, clock=FakeClock()).alias("kitchen", "house")
            break
        except Killed:
            if finish == "alias" or not (library.absorb().finished or len(library.log()) == 3):
                library.alias("kitchen", "house")
        short_term = library.read("02").text
        assert (short_term.count("Tile order"), "## Kitchen" in short_term, len(library.log())) == (1, False, 3), step
        assert library.index().text.count("another name") == 1
        assert not store.find(store.root, "absorbing.md")
    assert step >= 10
