"""Holding requests and replies to the discovery documents that ship with Google's SDK."""

import json
import re
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from googleapiclient.discovery_cache import get_static_doc

_TYPES = {"string": str, "boolean": bool, "integer": int, "number": float | int, "array": list, "object": dict}


class Violation(Exception):
    """The real service would not understand this."""


class Method(NamedTuple):
    version: str
    name: str
    """Such as `files.get`."""
    spec: dict
    is_upload: bool


@cache
def document(version):
    return json.loads(get_static_doc("drive", version))


@cache
def _routes():
    routes = []
    for version in "v3", "v2":
        for resource in document(version)["resources"].values():
            for spec in resource["methods"].values():
                paths = {f"/{document(version)['servicePath']}{spec['path']}": False}
                if "mediaUpload" in spec:
                    paths[spec["mediaUpload"]["protocols"]["simple"]["path"]] = True
                for path, is_upload in paths.items():
                    pattern = re.compile(re.sub(r"\{\+?(\w+)\}", r"(?P<\1>[^/]+)", path))
                    routes.append((pattern, Method(version, spec["id"].removeprefix("drive."), spec, is_upload)))
    return sorted(routes, key=lambda route: route[0].groups)


def route(verb, path, query):
    """The method, and its checked parameters from both path and query."""
    for pattern, method in _routes():
        if method.spec["httpMethod"] == verb and (match := pattern.fullmatch(path)):
            parameters = query | {name: unquote(value) for name, value in match.groupdict().items()}
            _check_parameters(method, parameters)
            return method, parameters
    raise Violation(f"there is no method {verb} {path}")


def _check_parameters(method, given):
    known = document(method.version)["parameters"] | method.spec.get("parameters", {})
    for name, value in given.items():
        if name not in known:
            raise Violation(f"{method.name} has no parameter {name}")
        spec = known[name]
        allowed = spec.get("enum") or (["true", "false"] if spec["type"] == "boolean" else [value])
        if value not in allowed or spec.get("deprecated"):
            raise Violation(f"{name}={value} is not allowed, or is deprecated")
        if spec["type"] == "integer" and not int(spec.get("minimum", 0)) <= int(value) <= int(
            spec.get("maximum", value)
        ):
            raise Violation(f"{name}={value} is out of range")
    if missing := [name for name, spec in known.items() if spec.get("required") and name not in given]:
        raise Violation(f"{method.name} needs {missing}")
    if method.is_upload != ("uploadType" in given):
        raise Violation("uploadType goes with the upload path, and only with it")
    if given.get("alt") == "media" and not method.spec.get("supportsMediaDownload"):
        raise Violation(f"{method.name} has no media")
    if "fields" in given:
        _check_mask(method.version, parse_mask(given["fields"]), method.spec.get("response", {}))


def _schema(version, spec):
    return document(version)["schemas"][spec["$ref"]] if "$ref" in spec else spec


def _member(schema, name):
    if spec := schema.get("properties", {}).get(name) or schema.get("additionalProperties"):
        return spec
    raise Violation(f"{schema.get('id', 'this object')} has no field {name}")


def check_value(version, value, spec, *, is_input):
    schema = _schema(version, spec)
    if not isinstance(value, _TYPES.get(schema["type"], object)):
        raise Violation(f"{value!r} is not of type {schema['type']}")
    if is_input and schema.get("description", "").startswith("Output only"):
        raise Violation(f"{value!r} was sent for a field that is output only")
    if isinstance(value, dict):
        for name, member in value.items():
            check_value(version, member, _member(schema, name), is_input=is_input)
    elif isinstance(value, list):
        for item in value:
            check_value(version, item, schema["items"], is_input=is_input)


@cache
def parse_mask(text):
    """`a,b(c),d/e` as nested dictionaries, in which an empty one means everything."""
    stack, last, expects_name = [{}], None, True
    for token in re.findall(r"[\w*/]+|\S", text):
        if expects_name and re.fullmatch(r"(\w+/)*(\w+|\*)", token):
            last, expects_name = stack[-1], False
            for name in token.split("/"):
                last = last.setdefault(name, {})
        elif not expects_name and token == ",":
            expects_name = True
        elif not expects_name and token == "(" and last is not None:
            stack.append(last)
            expects_name = True
        elif not expects_name and token == ")" and len(stack) > 1:
            stack.pop()
            last = None
        else:
            raise Violation(f"{text!r} is not a mask")
    if expects_name or len(stack) > 1:
        raise Violation(f"{text!r} is not a mask")
    return stack[0]


def _check_mask(version, mask, spec):
    schema = _schema(version, spec)
    schema = _schema(version, schema.get("items", schema))
    for name in mask.keys() - {"*"}:
        _check_mask(version, mask[name], _member(schema, name))


def select(value, mask):
    if isinstance(value, list):
        return [select(item, mask) for item in value]
    if not mask or "*" in mask:
        return value
    return {name: select(value[name], inner) for name, inner in mask.items() if name in value}
