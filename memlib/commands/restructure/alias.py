"""`alias`: making two names one subject, with a line in the index and one entry in short-term."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import combinations

from memlib.clock import Clock
from memlib.commands.restructure.checks import fact_changes, subject_name
from memlib.errors import BadInput
from memlib.format.addendum import GENERAL
from memlib.format.index import ALIASES, Alias, alias_line
from memlib.format.keys import name_key, subject_key
from memlib.format.manifest import Change
from memlib.format.markdown import bare_name, excerpt, is_hint, pieces
from memlib.format.names import FIRST_SUBJECT_FILE, INDEX_FILE, SHORT_TERM_FILE
from memlib.format.splices import LIST_END, span_of
from memlib.format.state import Group, StateEntry, StateItem, SubHeading, is_within, split_time, with_time, write_group
from memlib.local.invocation import runnable
from memlib.passes import run as passes
from memlib.passes.lease import Holder
from memlib.passes.run import Pass, PassPlan, has_open_pass, run_pass
from memlib.view.core import Core
from memlib.view.root import Root
from memlib.view.routing import Routing
from memlib.view.slots import label_of
from memlib.view.state import CurrentState
from memlib.view.view import View

_Place = tuple[str | None, Group]
"""Where a subject's items stand in short-term: the key of the entry, if it has one, and the sub-headings there."""


class EntryMerge:
    """The changes to short-term that bring all that is under the subject's other names to `name`.

    `routing` has the new alias. `items` counts the items that move, and `notices` tells of labels that then occur
    twice.
    """

    def __init__(self, core: Core, routing: Routing, old: str, name: str) -> None:
        self._lines, self._level = core.lines(SHORT_TERM_FILE), core.state.level
        state = CurrentState(core.state, core.routing)
        old_place, new_place = _place(state, old), _place(state, name)
        entry, base = state.place_of(name)
        title = entry.subject if entry else ""
        if base:
            title = bare_name(base[-1].title)
        # The place that the name leads to now is kept, unless it bears one of the names that are given up.
        if not entry or (name_key(title) != name_key(name) and routing.key(title) == routing.key(name)):
            entry, base, new_place = None, (), (name_key(name), ())
        self._subject, self._base = entry.subject if entry else name, base
        own = [each for each in core.state.entries if name_key(each.subject) == new_place[0]]
        self._present = {(item.text, item.group): item for each in own for item in each.items}
        self._groups = {_titles(group): group for each in own for group in each.ends}
        self.changes: list[Change] = []
        self.notices: list[str] = []
        self.items = 0
        for each in core.state.entries:
            key = name_key(each.subject)
            if key != new_place[0] and each.subject and routing.key(each.subject) == routing.key(name):
                self._take(each, ())
            elif key == old_place[0] and old_place[1] in each.ends and not _overlap(old_place, new_place):
                self._take(each, old_place[1])

    def _take(self, entry: StateEntry, base: Group) -> None:
        """Move the items and hints under `base` out of this entry, and remove the heading that is left."""
        items = [item for item in entry.items if is_within(item.group, base)]
        labels = {(label_of(text), group): text for text, group in self._present}
        for item in items:
            group = self._group(item.group, base)
            self.changes.append(
                Change("item", SHORT_TERM_FILE, "", self._stored(item), entry.subject, anchor=write_group(item.group))
            )
            self.changes += self._add(item, group)
            label = label_of(item.text)
            other = labels.get((label, group), item.text)
            if label and other != item.text:
                self.notices.append(f"{excerpt(item.text)} and {excerpt(other)} have one label. Both stay.")
        self.items += len(items)
        span, taken = span_of(self._lines, entry, base), {at for item in items for at in range(item.start, item.end)}
        for piece in pieces(self._lines, span.start, span.stop, open_fences=False):
            text = "\n".join(self._lines[piece.start : piece.end])
            if piece.start not in taken and is_hint(text) and text != LIST_END:
                self.changes.append(
                    Change("item", SHORT_TERM_FILE, text, "", self._subject, anchor=write_group(self._base))
                )
        rest = "\n".join(self._lines[at] for at in span if at not in taken).strip("\n")
        self.changes.append(Change("heading", SHORT_TERM_FILE, "", rest, entry.subject, anchor=write_group(base)))

    def _add(self, item: StateItem, group: Group) -> Iterator[Change]:
        """Yield the change that adds an item to the kept entry. One that both have stands once, with the later time."""
        twin, text = self._present.get((item.text, group)), self._stored(item)
        if not split_time(text)[1]:
            text = with_time(text, item.time)
        if not twin or twin.time < item.time:
            yield Change(
                "item",
                SHORT_TERM_FILE,
                text,
                self._stored(twin) if twin else "",
                self._subject,
                anchor=write_group(group),
            )
        self._present.setdefault((item.text, group), item)

    def _group(self, group: Group, base: Group) -> Group:
        """Return the sub-headings below the old place, as they are below the new one."""
        shift = (self._base[-1].level if self._base else self._level) - (base[-1].level if base else self._level)
        moved = self._base
        for is_quoted, level, title in group[len(base) :]:
            moved = (*moved, SubHeading(is_quoted, level if is_quoted else min(6, level + shift), title))
            moved = self._groups.get(_titles(moved), moved)
        return moved

    def _stored(self, item: StateItem) -> str:
        return "\n".join(self._lines[item.start : item.end])


def _place(state: CurrentState, subject: str) -> _Place:
    entry, group = state.place_of(subject)
    return name_key(entry.subject) if entry else None, group


def _titles(group: Group) -> tuple[tuple[bool, str], ...]:
    return tuple((heading.is_quoted, heading.title.lower()) for heading in group)


def _overlap(old: _Place, new: _Place) -> bool:
    """Return whether the new place is the old one or inside it, where the items cannot go without their heading."""
    return old[0] == new[0] and is_within(new[1], old[1])


@dataclass(frozen=True)
class Aliased:
    """What an alias did, or in a dry run would do."""

    old: str
    new: str
    """The subject's name, which is another than the one given if that is an alias itself."""
    file: str
    """The file in which notes under either name are recorded."""
    items: int
    """How many state items join the new name's entry."""
    notices: Sequence[str]
    changes: bool
    """Whether there is anything to change. False where the names were one subject already."""
    pass_id: str | None = None
    """The ID in the log. None where nothing was written."""


def alias(
    root: Root, clock: Clock, old: str, new: str, *, dry_run: bool = False, holder: Holder | None = None
) -> Aliased:
    """Make `old` another name for `new`. Raises `BadInput` for names that cannot be joined."""
    old, new = subject_name(old), subject_name(new)
    if old == new:
        raise BadInput(
            "The two names are the same. Nothing was written. Give the name to retire, then the one to keep."
        )
    if subject_key(old) == GENERAL:
        raise BadInput(f"“{old}” stands for notes that name no subject, so it cannot be an alias. Nothing was written.")
    job = AliasPass(clock, old, new)
    if dry_run:
        passes.dry_run(job, root)
        return job.result
    # With nothing to do, not even a lease is written.
    if not has_open_pass(root) and not job.plan(job.read(root)):
        return job.result
    outcome = run_pass(job, root, holder)
    last = next((each for each in outcome.manifests if each.kind == job.kind), None)
    if last and not outcome.own:
        # An interrupted run has done the work, so its manifest is what there is to report.
        items = sum(change.kind == "item" and not change.new for change in last.changes)
        return replace(job.result, items=items, changes=True, pass_id=last.pass_id)
    return replace(job.result, pass_id=last.pass_id if last else None)


class AliasPass(Pass):
    """Add the alias to the index, and join the two names' entries in short-term."""

    kind = "alias"
    result: Aliased
    """What the last plan does, without a pass ID."""

    def __init__(self, clock: Clock, old: str, new: str) -> None:
        super().__init__(clock)
        self._old, self._new = old, new

    def plan(self, view: View) -> PassPlan | None:
        core, old, new = view.core, self._old, self._new
        notices = list(_check_names(view, old, new))
        gone, added = _aliases(core, old, new)
        routing = Routing(core.rows, [*(each for each in core.index.aliases if each not in gone), *added])
        name = routing.name(new)
        merge = EntryMerge(core, routing, old, name)
        changes = [
            *merge.changes,
            *(Change("line", INDEX_FILE, "", each.line, ALIASES) for each in gone),
            *(Change("line", INDEX_FILE, each.line, "", ALIASES) for each in added),
        ]
        manifest = self.new_manifest(core)._replace(changes=tuple(changes))
        notices += [*merge.notices, *fact_changes(core, {}, routing), *_entries_left_behind(core, routing, old, name)]
        self.result = Aliased(old, name, routing.route(name).file, merge.items, notices, bool(changes))
        if not changes:
            return None
        return PassPlan.of(core, manifest, [core.files[SHORT_TERM_FILE]] if merge.changes else [])


def _check_names(view: View, old: str, new: str) -> Iterator[str]:
    """Raise `BadInput` for an unknown old name, which is a slip. Yield a notice for an unknown new one."""
    core = view.core
    names = [
        *(entry.subject for entry in core.state.entries),
        *(group[-1].title for entry in core.state.entries for group in entry.ends if group),
        *(entry.subject or "" for record in core.records.values() for entry in record.marked),
        *(block.subject for note in view.notes for block in note.addendum.blocks),
        *core.routing.subjects,
        *core.routing.aliased,
    ]
    known = {subject_key(name): name for name in reversed(names) if name}
    for name in (old, new):
        if subject_key(name) in known or core.routing.route(name).number >= FIRST_SUBJECT_FILE:
            continue
        close = get_close_matches(subject_key(name), known.keys() - {subject_key(old)}, 1)
        hint = f" Did you mean “{known[close[0]]}”?" if close else ""
        if name == old:
            raise BadInput(f"Nothing is filed under “{old}”, so nothing was written.{hint or ' Check the name.'}")
        yield f"Nothing was filed under “{new}” before, so this renames the subject.{hint}"


def _aliases(core: Core, old: str, new: str) -> tuple[list[Alias], list[Alias]]:
    """Return the alias lines that the index loses, and those that it gains."""
    routing, gone = core.routing, list[Alias]()
    if routing.key(old) == routing.key(new):
        if routing.key(new) != subject_key(old) or subject_key(old) == subject_key(new):
            return [], []
        # The user turns an alias round. Its line goes, or the names would lead in a circle.
        gone = [each for each in core.index.aliases if subject_key(each.old) == subject_key(new)]
    elif routing.key(old) != subject_key(old):
        raise BadInput(
            f"“{old}” is already another name for “{routing.name(old)}”. Nothing was written. To join all three, run "
            f"{runnable('alias', routing.name(old), new)}. To part them, take that line out of the index."
        )
    else:
        new = routing.name(new)
    names = {subject_key(old): old}
    new_file = routing.route(new).number
    if new_file >= FIRST_SUBJECT_FILE and new_file != routing.route(old).number:
        # The other names in the old row have to follow, unless the row lists several things.
        others = [name for name in routing.subjects if routing.same_subject(name, old) and routing.name(name) == name]
        if all(routing.same_subject(*pair) for pair in combinations(others, 2)):
            names = {subject_key(name): name for name in others} | names
    return gone, [Alias(name, new, alias_line(name, new)) for name in names.values()]


def _entries_left_behind(core: Core, routing: Routing, old: str, name: str) -> Iterator[str]:
    """Yield a notice for each record file, other than its own, that still has entries of the subject."""
    route, earlier = routing.route(name), core.routing.route(old).number
    if route.number < FIRST_SUBJECT_FILE:
        return
    for number, record in core.records.items():
        holds_some = any(routing.key(entry.subject or "") == routing.key(name) for entry in record.marked)
        was_its_own = number == earlier and number >= FIRST_SUBJECT_FILE
        if number != route.number and (holds_some or was_its_own):
            yield (
                f"{core.files[number].name} still has entries of this subject. "
                f"{runnable('split', name)} moves them to {route.file}."
            )
