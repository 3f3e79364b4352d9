"""The knowledge graph of the reference MCP memory server: a line of JSON for each entity or relation."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from memlib.commands.importers.documents import ImportedDocument, ImportedItem, clean, subject_from
from memlib.commands.importers.records import JsonRecord
from memlib.commands.importers.report import Skips
from memlib.format.markdown import bullet, one_line

KEYS = ("type", "entityType", "observations", "relationType")


def read_graph(records: Iterable[JsonRecord], time: datetime, skips: Skips) -> Iterator[ImportedDocument]:
    """An entity is a subject, and a relation belongs to the entity that it starts from."""
    for place, fields in records:
        if fields.get("type") == "relation" or "relationType" in fields:
            words = [one_line(_text(fields.get(key))) for key in ("from", "relationType", "to")]
            if all(words):
                yield ImportedDocument(subject_from(words[0]), [ImportedItem(place, (), bullet(" ".join(words)))], time)
            else:
                skips.damaged(place, "the relation lacks its from, to or relationType")
        elif (name := one_line(_text(fields.get("name")))) and fields.get("type", "entity") == "entity":
            yield ImportedDocument(subject_from(name), [*_entity(place, name, fields, skips)], time)
        else:
            skips.damaged(place, "it is neither a relation nor an entity with a name")


def _entity(place: str, name: str, fields: dict[str, Any], skips: Skips) -> Iterator[ImportedItem]:
    kind = one_line(_text(fields.get("entityType")))
    yield ImportedItem(place, (), bullet(f"{name} ({kind})" if kind else name))
    given = fields.get("observations")
    if given is None:
        skips.damaged(place, "the entity has no list of observations")
    for observation in given if isinstance(given, list) else filter(None, [given]):
        if text := _text(observation):
            yield ImportedItem(place, (), bullet(text))
        elif not isinstance(observation, str):
            skips.damaged(place, "an observation is not text")


def _text(value: object) -> str:
    return clean(value).strip() if isinstance(value, str) else ""
