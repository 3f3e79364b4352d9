"""The schema that a model is given, and finding and validating the reply in what it prints."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from memlib.models.model import BadReply, NoAnswer, R

MAX_FALSE_STARTS = 200
_OBJECT = re.compile(r'\{\s*"')
_ENVELOPE_KEYS = ("result", "response", "structured_output")
_ADVICE = "Try again, or use a stronger model."


def schema_of(reply: type[BaseModel]) -> dict[str, Any]:
    """Return the schema as strict servers want it: every key required, no others allowed, and no defaults."""
    return _strict(reply.model_json_schema())


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema and "$defs" not in schema:
        return {"$ref": schema["$ref"]}
    strict = {key: value for key, value in schema.items() if key not in ("default", "title", "discriminator")}
    if "oneOf" in strict:
        strict["anyOf"] = strict.pop("oneOf")
    for key in strict.keys() & {"properties", "$defs"}:
        strict[key] = {name: _strict(each) for name, each in strict[key].items()}
    for key in strict.keys() & {"anyOf", "prefixItems"}:
        strict[key] = [_strict(each) for each in strict[key]]
    if isinstance(strict.get("items"), dict):
        strict["items"] = _strict(strict["items"])
    if "properties" in strict:
        strict |= {"required": list(strict["properties"]), "additionalProperties": False}
    return strict


def with_schema(instructions: str, reply: type[BaseModel]) -> str:
    """Return the instructions with the reply's schema appended.

    Some servers ignore a schema, and others enforce it without showing it to the model.
    """
    schema = json.dumps(schema_of(reply), ensure_ascii=False, separators=(",", ":"))
    return f"{instructions}\n\nReply with one JSON object and nothing else. It must fit this JSON schema:\n{schema}"


def read_reply(text: str, reply: type[R]) -> R:
    """Find the reply in a model's output, and validate it. Raises `BadReply`.

    It is the last object that has one of the reply's keys, since an echo of the prompt or a draft comes earlier.
    """
    keys = {field.alias or name for name, field in reply.model_fields.items()}
    try:
        found = [{}] if text.strip() == "{}" else list(_objects(text, keys))
        if not found or found[-1] is None:
            raise BadReply(f"The model's reply is cut off, or is not the JSON that was asked for. {_ADVICE}")
        return reply.model_validate_json(json.dumps(found[-1]))
    except RecursionError:
        raise BadReply(f"The model's reply is nested too deeply. {_ADVICE}") from None
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
        raise BadReply(f"The model's reply does not fit the schema ({faults[:300]}). {_ADVICE}") from None


def _objects(text: str, keys: Collection[str]) -> Iterator[object]:
    """Yield the outermost objects with one of these keys. None stands for one that breaks off."""
    decoder, at, false_starts = json.JSONDecoder(strict=False), 0, 0
    while start := _OBJECT.search(text, at):
        try:
            found, at = decoder.raw_decode(text, start.start())
        except ValueError as error:
            at, false_starts = max(getattr(error, "pos", 0), start.end()), false_starts + 1
            if false_starts > MAX_FALSE_STARTS or text.startswith(tuple(f'{key}"' for key in keys), start.end()):
                yield None
                return
            continue
        is_envelope = found.get("type") == "result" or found.keys().isdisjoint(keys)
        yield from _enclosed(found, keys) if is_envelope else [found]


def _enclosed(envelope: dict[str, Any], keys: Collection[str]) -> Iterator[object]:
    """Yield the objects inside an envelope. Assistants' command lines wrap the reply in a report of the run."""
    if envelope.get("is_error") is True:
        raise NoAnswer("model.command reported an error. Run it yourself to see why: it may need you to log in.")
    for inner in filter(None, map(envelope.get, _ENVELOPE_KEYS)):
        yield from _objects(inner if isinstance(inner, str) else json.dumps(inner), keys)
