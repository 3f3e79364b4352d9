"""The splices that make a pass's changes in a core file. A change that the file already shows is not made again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from memlib.format.document import Splice, content_end, paragraph_at
from memlib.format.index import LOG, LOG_ROWS, POINTERS, ROUTING_COLUMNS, Index, read_index
from memlib.format.items import is_earlier
from memlib.format.keys import name_key
from memlib.format.manifest import Change
from memlib.format.markdown import Piece, indent, one_line, pieces, table_row
from memlib.format.movables import is_entry, move_splices
from memlib.format.names import INDEX_FILE, LONG_TERM_FILE, SHORT_TERM_FILE
from memlib.format.record import CORRECTIONS_LOG, RECORD_SINCE, Record, RecordItem
from memlib.format.state import (
    CARRIED_UP,
    Group,
    State,
    StateEntry,
    StateItem,
    SubHeading,
    carried_from,
    entry_heading,
    is_within,
    own_item,
    read_group,
    read_state,
    said_in,
    split_children,
    split_earlier,
    split_time,
    unquoted,
    write_group,
)

LIST_END = "<!-- -->"
"""An empty comment, which ends a Markdown list and shows as nothing."""


def splices_for(number: int, lines: Sequence[str], changes: Sequence[Change]) -> list[Splice]:
    """Return the splices that make these changes to the core file of this number."""
    if number == SHORT_TERM_FILE:
        return list(_state_splices(lines, changes))
    swaps, rest = _swaps(lines, [change for change in changes if change.kind != "move"])
    if number == INDEX_FILE:
        return [*swaps, *_index_splices(read_index(lines), rest)]
    record = Record(lines)
    departures, arrivals = move_splices(record, changes)
    return [*swaps, *departures, *_record_splices(record, [*arrivals, *rest], is_long_term=number == LONG_TERM_FILE)]


def _swaps(lines: Sequence[str], changes: Sequence[Change]) -> tuple[list[Splice], list[Change]]:
    """Return the splices of the changes whose old text stands in the file, and the other changes that add something."""
    starts = defaultdict(list)
    for at, line in enumerate(lines) if any(change.old for change in changes) else ():
        starts[line].append(at)
    swaps, rest = [], []
    for change in changes:
        old = change.old.split("\n")
        found = [at for at in starts.get(old[0], ()) if lines[at : at + len(old)] == old] if change.old else []
        if found:
            starts[old[0]].remove(found[-1])
        if found and change.new != change.old:
            start, end = found[-1], found[-1] + len(old)
            stands_alone = not change.new and not lines[start - 1].strip() and not "".join(lines[end : end + 1]).strip()
            swaps.append(Splice(start - stands_alone, end, change.new.split("\n") if change.new else []))
        elif change.new:
            rest.append(change)
    return swaps, rest


def _section_lines(lines: Sequence[str], changes: Sequence[Change]) -> dict[str, list[str]]:
    """Return the texts of the `line` changes that the file lacks, by section."""
    wanted, by_section = _of_kind(changes, "line"), defaultdict(list)
    whole = "\n".join(["", *lines, ""]) if wanted else ""
    for change in wanted:
        if f"\n{change.new}\n" not in whole:
            by_section[change.subject].append(change.new)
    return by_section


def _of_kind(changes: Iterable[Change], kind: str) -> list[Change]:
    return [change for change in changes if change.kind == kind]


def joined(texts: Iterable[str]) -> list[str]:
    """Join texts into one list of lines, with a blank line between two unless both are bullets."""
    lines: list[str] = []
    after_bullet = False
    for text in texts:
        is_bullet = text.startswith(("- ", "* ", "+ "))
        if lines and not (after_bullet and is_bullet):
            lines.append("")
        lines += text.split("\n")
        after_bullet = is_bullet
    return lines


def _appended(lines: Sequence[str], at: int, texts: Sequence[str]) -> Splice:
    """Return the splice that adds texts at the end of a section, continuing its list where it ends in one."""
    splice = paragraph_at(lines, at, joined(texts))
    continues_list = at and lines[at - 1].lstrip().startswith(("- ", "* ")) and texts[0].startswith(("- ", "* "))
    new = splice.lines[1:] if continues_list else splice.lines
    # An indented heading below would become a child of the last bullet, unless a comment ends the list.
    if indent(next((lines[n] for n in range(at, len(lines)) if lines[n].strip()), "")) > 1:
        new = [*new, LIST_END]
    return splice._replace(lines=new)


def _record_splices(record: Record, changes: Sequence[Change], is_long_term: bool) -> Iterator[Splice]:
    """Yield the splices that add to a record. Those that fall at one place are made in this order."""
    entries, sections = _arrivals(record, changes)
    notices: dict[str, list[Change]] = defaultdict(list)
    for notice in _of_kind(changes, "notice"):
        notices[notice.note].append(notice)
    yield from _notices_in_place(record, _of_kind(changes, "notice"))
    if sections:
        yield _inserted_above(record, record.section(RECORD_SINCE) or record.section(CORRECTIONS_LOG), sections)
    if entries:
        yield _entries_splice(record, entries, notices, is_long_term)
    for name, added in _section_lines(record.lines, changes).items():
        yield _added_to_section(record, name, added)
    if corrections := _unlogged_corrections(record, changes):
        yield _added_to_section(record, CORRECTIONS_LOG, corrections)


def _arrivals(record: Record, changes: Sequence[Change]) -> tuple[list[Change], list[str]]:
    """Return the changes that bring entries which the record lacks, and the texts of the sections that move in."""
    entries, sections = list[Change](), list[str]()
    for move in _of_kind(changes, "move"):
        if is_entry(move):
            entries.append(move)
        else:
            sections.append(move.new)
    present = {(entry.digest, entry.subject) for entry in record.marked}
    entries += (change for change in _of_kind(changes, "entry") if (change.note, change.subject) not in present)
    return entries, sections


def _entries_splice(
    record: Record, entries: Sequence[Change], notices: Mapping[str, list[Change]], is_long_term: bool
) -> Splice:
    """Return the splice that appends the entries, each below the notices about its own lines."""
    texts: list[str] = []
    for entry in entries:
        own = set(entry.new.split("\n"))
        texts += (
            notice.new
            for notice in notices.get(entry.note, ())
            if notice.anchor in own and _is_for(notice, entry.subject)
        )
        texts.append(entry.new)
    if section := record.section(RECORD_SINCE):
        return _appended(record.lines, record.section_end(section), texts)
    heading = [f"## {RECORD_SINCE}"] if is_long_term else []
    return _inserted_above(record, record.section(CORRECTIONS_LOG), heading + texts)


def _unlogged_corrections(record: Record, changes: Sequence[Change]) -> list[str]:
    log = record.section(CORRECTIONS_LOG)
    logged = set(record.lines[log.end :]) if log else set()
    return [change.new for change in _of_kind(changes, "correction") if not logged.issuperset(change.new.split("\n"))]


def _added_to_section(record: Record, name: str, texts: Sequence[str]) -> Splice:
    """Return the splice that appends texts to a section. One that the file lacks is started at its end."""
    if section := record.section(name):
        return _appended(record.lines, record.section_end(section), texts)
    return _inserted_above(record, None, [f"## {name}", *texts])


def _inserted_above(record: Record, heading: Piece | None, texts: Sequence[str]) -> Splice:
    """Return the splice that adds texts above a heading, or without one at the end of the file."""
    end = heading.start if heading else len(record.lines)
    return _appended(record.lines, content_end(record.lines, 0, end), texts)


def _notices_in_place(record: Record, notices: Sequence[Change]) -> Iterator[Splice]:
    """Put each notice above the entry that holds its line, or above the line itself where it is in no entry."""
    holders: dict[tuple[str, str], list[RecordItem]] = defaultdict(list)
    digests = {notice.note for notice in notices}
    for item in record.items if "" in digests else record.items_of(digests):
        holders[(item.entry and item.entry.digest) or "", item.text.partition("\n")[0]].append(item)
    above: dict[int, dict[str, None]] = defaultdict(dict)
    for notice in notices:
        found = holders.get((notice.note, notice.anchor), [])
        own = [item for item in found if _is_for(notice, (item.entry and item.entry.subject) or item.about or "")]
        # The subject of a hand-written line may come from its file, and not from where it stands.
        for item in (own if notice.note else own or found)[-1:]:
            above[item.entry.start if item.entry else item.line][notice.new] = None
    for at, texts in above.items():
        present = set(takewhile(lambda line: line[:1] in ">", reversed(record.lines[max(0, at - 200) : at])))
        if new := [text for text in texts if text not in present]:
            yield paragraph_at(record.lines, at, joined(new))


def _is_for(notice: Change, subject: str) -> bool:
    """Whether a notice is about this subject's line. One note may have the same words for two subjects."""
    return not notice.subject or name_key(notice.subject) == name_key(subject)


def _state_splices(lines: Sequence[str], changes: Sequence[Change]) -> Iterator[Splice]:
    state = read_state(lines)
    splices = [*_entry_splices(lines, state, changes), *_carry_up_splices(lines, state, changes)]
    yield from splices
    # A heading goes only together with all that stood under it.
    for change in _of_kind(changes, "heading"):
        freed = {at for splice in splices for at in range(splice.start, splice.end)}
        group, own = read_group(change.anchor), {"", *change.old.split("\n")}
        for entry in (each for each in state.entries if each.subject == change.subject and group in each.ends):
            span = span_of(lines, entry, group)
            if all(at in freed or lines[at] in own or not lines[at].strip() for at in span):
                yield Splice(span.start, span.stop, [])


def span_of(lines: Sequence[str], entry: StateEntry, group: Group) -> range:
    """Return the lines of an entry, or of one group in it, with its heading and the space above that."""
    inner = [end for each, end in entry.ends.items() if is_within(each, group)]
    stop = max([*inner, *(item.end for item in entry.items if is_within(item.group, group))])
    above = [end for end in entry.ends.values() if end < min(inner)]
    return range(max(above, default=content_end(lines, 0, entry.start)), stop)


def _entry_splices(lines: Sequence[str], state: State, changes: Sequence[Change]) -> Iterator[Splice]:
    """Yield the splices that change the subjects' items, and start an entry for each subject that has none."""
    by_subject: dict[str, list[Change]] = defaultdict(list)
    for change in _of_kind(changes, "item"):
        by_subject[name_key(change.subject)].append(change)
    stored: dict[str, list[StateEntry]] = defaultdict(list)
    for entry in state.entries:
        stored[name_key(entry.subject)].append(entry)
    hashes = "#" * state.level
    new_entries = []
    for key, own in by_subject.items():
        if entries := stored.get(key):
            yield from _item_splices(lines, entries, own)
            continue
        texts = _MissingText((), own, [None] * len(own)).texts
        if added := [(read_group(change.anchor), text) for change, text in zip(own, texts, strict=True) if text]:
            new_entries += [f"{hashes} {entry_heading(own[0].subject)}", *(text for _, text in _by_group(added, ()))]

    if new_entries:
        yield _appended(lines, _end_of_entries(lines, state), new_entries)


def _end_of_entries(lines: Sequence[str], state: State) -> int:
    """Find where new entries go: at the end of the file, but above the carried-up section if that is the last."""
    carried_up = state.carried_up
    if carried_up and all(entry.start < carried_up.start for entry in state.entries):
        return content_end(lines, 0, carried_up.start)
    return content_end(lines, 0, len(lines))


def _carry_up_splices(lines: Sequence[str], state: State, changes: Sequence[Change]) -> Iterator[Splice]:
    carried = _of_kind(changes, "carry-up")
    if carried and state.carried_up:
        yield from _item_splices(lines, [state.carried_up], carried)
    elif carried:
        texts = [f"{'#' * state.level} {CARRIED_UP}", *(change.new for change in carried)]
        yield _appended(lines, content_end(lines, 0, len(lines)), texts)


def _item_splices(lines: Sequence[str], entries: Sequence[StateEntry], changes: Sequence[Change]) -> Iterator[Splice]:
    """Replace or remove items where they stand, and add the rest to their group, in the first entry that has it."""
    found, staying = _old_items(lines, entries, changes)
    borders = {end for entry in entries for end in entry.ends.values()}
    missing = _MissingText(staying, changes, found)
    yield from (Splice(item.end, item.end, children) for item, children in missing.children.items())
    added = []
    for change, old, new in zip(changes, found, missing.texts, strict=True):
        if old and new and _shape(new) == _shape(change.old):
            yield Splice(old.start, old.end, new.split("\n"))
            continue
        if old:
            yield _removal(lines, old, borders)
        if new:
            added.append((old.group if old else read_group(change.anchor), new))
    yield from _additions(lines, entries, added)


class _MissingText:
    """What an entry lacks of the changes' new texts.

    Two passes that could not see each other may have written one value, as an item and as an earlier value.
    """

    def __init__(
        self, staying: Sequence[StateItem], changes: Sequence[Change], found: Sequence[StateItem | None]
    ) -> None:
        self.texts = [""] * len(changes)
        """The text to write for each change."""
        self.children: dict[StateItem, list[str]] = defaultdict(list)
        """The lines of the earlier values that go under an item which is there already."""
        self._holders: dict[tuple[object, ...], StateItem | int] = {}
        for item in staying:
            self._hold(item.text, (item.group, item.origin), item)
        # What replaces an item comes first, and so keeps its place.
        for at in sorted(range(len(changes)), key=lambda at: not found[at]):
            old, new = found[at], changes[at].new
            if new:
                self._take(at, new, (old.group if old else read_group(changes[at].anchor), carried_from(new)), old)

    def _take(self, at: int, new: str, place: object, old: StateItem | None) -> None:
        own, children = split_children(new)
        holder = self._holder(split_time(own)[0], place)
        lacking = [child for child in children if self._holder(child.strip(), place) is None]
        if holder is None or (old and isinstance(holder, int)):
            holder, self.texts[at] = at, new if lacking == children else "\n".join([own, *lacking])
        elif isinstance(holder, int):
            self.texts[holder] = "\n".join([self.texts[holder], *lacking])
        elif lacking:
            self.children[holder] += "\n".join(lacking).split("\n")
        self._hold(split_time(new)[0], place, holder)

    def _holder(self, text: str, place: object) -> StateItem | int | None:
        """Return the stored item, or the number of the change, that has this value already."""
        words = _value(text)
        keys = [("text", text), ("earlier", words), *([("item", words)] if is_earlier(text) else [])]
        return next((self._holders[place, *key] for key in keys if (place, *key) in self._holders), None)

    def _hold(self, item: str, place: object, holder: StateItem | int) -> None:
        text, earlier = split_earlier(item)
        keys = [("text", text), ("earlier" if is_earlier(text) else "item", _value(text))]
        for key in (*keys, *(("earlier", _value(value.text)) for value in earlier)):
            self._holders.setdefault((place, *key), holder)


def _value(item: str) -> str:
    """Return an item as any copy of it reads, whether that is an earlier value or not, and however it is indented."""
    return one_line(own_item(said_in(item)))


def _old_items(
    lines: Sequence[str], entries: Sequence[StateEntry], changes: Sequence[Change]
) -> tuple[list[StateItem | None], list[StateItem]]:
    """Return the stored item that each change replaces or removes, and all the other items."""
    stored: dict[str, list[StateItem]] = defaultdict(list)
    for entry in entries:
        for item in entry.items:
            stored["\n".join(lines[item.start : item.end])].append(item)
    found = [_take(stored.get(change.old, []), read_group(change.anchor)) for change in changes]
    return found, [item for items in stored.values() for item in items]


def _removal(lines: Sequence[str], item: StateItem, borders: Collection[int]) -> Splice:
    """Return the splice that takes an item out, with one of the blank lines if it stands between two in its group."""
    is_inside = item.end not in borders and item.end < len(lines)
    stands_alone = is_inside and not lines[item.start - 1].strip() and not lines[item.end].strip()
    return Splice(item.start, item.end + 1 if stands_alone else item.end, [])


def _additions(lines: Sequence[str], entries: Sequence[StateEntry], added: Sequence[tuple[Group, str]]) -> list[Splice]:
    """Return the splices that add new items at the ends of their groups."""
    ends = {group: end for entry in reversed(entries) for group, end in entry.ends.items()}
    places: dict[int, list[str]] = defaultdict(list)
    for group, text in _by_group(added, ends):
        places[_end_of(group, ends)].append(text)
    return [_appended(lines, end, texts) for end, texts in places.items()]


def _take(items: list[StateItem], group: Group) -> StateItem | None:
    """Of items with the same text, remove and return the one in this group, else the first."""
    return items.pop(next((at for at, item in enumerate(items) if item.group == group), 0)) if items else None


def _by_group(added: Sequence[tuple[Group, str]], known: Collection[Group]) -> list[tuple[Group, str]]:
    """Sort new items as an outline. At each place, those of a group that is there come before any heading.

    A quoted heading is one of the items. Any other that the entry lacks is added.
    """
    outer = (group[: depth + 1] for group, _ in added for depth in range(len(group)) if not group[depth].is_quoted)
    added = [*((group, write_group(group[-1:])) for group in dict.fromkeys(outer) if group not in known), *added]
    order: dict[Group, int] = {}
    for group in (*known, *sorted((group for group, _ in added), key=lambda group: len(unquoted(group)))):
        for depth in range(len(group)):
            order.setdefault(group[: depth + 1], len(order))

    def rank(group: Group) -> tuple[int, int]:
        return -_depth(group[-1]), order[group]

    return sorted(added, key=lambda new: [rank(new[0][: depth + 1]) for depth in range(len(new[0]))])


def _depth(heading: SubHeading) -> int:
    """Return how deep a quoted heading is. It has to come before any that is less so, or it would stand under that."""
    return heading.level if heading.is_quoted else 0


def _end_of(group: Group, ends: Mapping[Group, int]) -> int:
    """Find where an item of the group goes. A new group follows the quoted ones in the nearest group that is there."""
    if group in ends:
        return ends[group]
    outer = next(group[:depth] for depth in reversed(range(len(group))) if group[:depth] in ends)
    inner = (each for each in ends if each != outer and is_within(each, outer) and unquoted(each) == unquoted(outer))
    before = (each for each in inner if _depth(each[len(outer)]) >= _depth(group[len(outer)]))
    return max(ends[each] for each in (outer, *before))


def _shape(item: str) -> tuple[str, bool]:
    """Return an item's kind and whether it is indented.

    An item can take another's place only if it has the same shape; else it might fuse with a neighbour.
    """
    return pieces([item.partition("\n")[0]])[0].kind, item[:1].isspace()


def _index_splices(index: Index, changes: Sequence[Change]) -> Iterator[Splice]:
    """Yield the splices that add rows and lines to the index, and take the oldest rows out of its log."""
    tables = {
        "route": (index.routing_section, [*ROUTING_COLUMNS]),
        "pointer": (POINTERS, ["Title", "ID", "Note"]),
        "log": (LOG, ["Date", "Addenda", "Notes"]),
    }
    present = set(index.lines)
    # Splices at one place keep their order, and a row for the file's last table must not end up in a new section.
    for kind, (name, columns) in sorted(tables.items(), key=lambda table: not index.section(table[1][0])):
        rows = list(dict.fromkeys(change.new for change in _of_kind(changes, kind) if change.new not in present))
        if not rows:
            continue
        header = [table_row(columns), "|---" * len(columns) + "|"]
        if table := index.table(name):
            yield Splice(table.stop, table.stop, rows)
        elif section := index.section(name):
            yield paragraph_at(index.lines, content_end(index.lines, section[0].end, section[1]), header + rows)
        else:
            end = content_end(index.lines, 0, len(index.lines))
            yield paragraph_at(index.lines, end, [f"## {name}", "", *header, *rows])
        if kind == "log":
            yield from (Splice(row.line, row.line + 1, []) for row in index.passes[: min(len(rows) - LOG_ROWS, -1)])
    for name, added in _section_lines(index.lines, changes).items():
        section = index.section(name)
        end = content_end(index.lines, 0, section[1] if section else len(index.lines))
        yield _appended(index.lines, end, added if section else [f"## {name}", *added])
