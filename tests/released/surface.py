"""Everything that a user or another program can rely on by name, as one line for each promise."""

import inspect
import json
import os
import re
import subprocess
import sys
import webbrowser
from collections import defaultdict
from contextlib import closing
from functools import cached_property
from http.client import HTTPConnection
from itertools import takewhile
from unittest.mock import patch
from urllib.parse import urlencode, urlsplit

import anyio
import click
from mcp import Client, StdioServerParameters

import memlib
from memlib import Config, Library
from memlib.assistants.memory_tool import MemoryTool
from tests.emulators.browser import visit
from tests.emulators.dropbox import DropboxEmulator
from tests.released import scenario, tour
from tests.released.record import is_implied
from tests.released.session import command, fields, session

MEMLIB = [sys.executable, "-P", "-m", "memlib"]
MAPPINGS = {"entry", "entries", "items", "subjects", "lines"}
"""Fields that may hold an object whose keys are data, such as subjects or paths."""
PAGES = ["", "health", "library", "state", "record?number=1", "file?name=00-index.md", "waiting", "passes"]
PAGES += ["accounting?id={pass_id}", "facts", "fact?key=hive_count", "search?q=hive"]
FORMS = {
    "sync": {},
    "absorb": {},
    "correct": {"key": "hive_count", "value": "5"},
    "embeddings": {"provider": "off"},
    "reindex": {},
    "forgetting": {"key": "hive_count"},
    "forget": {"key": "hive_count"},
}


def recording():
    """Return the promises of each command, call, tool and so on."""
    surface = _commands() | _signatures() | _errors()
    with session(as_json=True) as user:
        surface |= _settings(user)
    with session(as_json=True) as user:
        scenario.play(user)
        for opened in Library.open(), Config():
            surface[type(opened).__name__] += [f"has {name}" for name in vars(opened) if not name.startswith("_")]
        _other_commands(user)
        surface |= _dashboard(user)
        surface |= anyio.run(_mcp)
    with session() as caller:
        tour.call_everything(caller)
    shapes = defaultdict(set)
    for name, result in user.results:
        if not name.startswith("Library."):
            shapes[f"memlib {name} --json"].update(_shape(result))
    for name, result in caller.results:
        shapes[f"the result of {name}"].update(_shape(result))
    return surface | {name: _without_blanks(shapes[name]) for name in sorted(shapes)}


def _commands():
    with patch.object(click.Command, "main", autospec=True) as started:
        command([])
    group = started.call_args.args[0]
    context = click.Context(group, **group.context_settings)
    commands = {f"memlib {name}": group.get_command(context, name) for name in group.list_commands(context)}
    return {name: [*_parameters(each, context)] for name, each in ({"memlib": group} | commands).items()}


def _parameters(command, parent):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for parameter in command.get_params(click.Context(command, parent)):
        about = parameter.to_info_dict()
        if parameter in arguments:
            name = f"argument {arguments.index(parameter) + 1} ({parameter.human_readable_name})"
        else:
            name, *others = sorted(about["opts"] + about["secondary_opts"], key=len, reverse=True)
            yield from (f"{name} is also {other}" for other in others)
        kind = "flag" if about.get("is_flag") else about["type"]["name"]
        count = {1: "", -1: ", any number"}.get(about["nargs"], f", {about['nargs']} values")
        default = f", default {about['default']!r}" if about["default"] not in (None, ()) and kind != "flag" else ""
        yield f"{name}: {kind}{count}{default}"
        if about["multiple"]:
            yield f"{name} can be repeated"
        yield from (f"{name} takes {choice}" for choice in about["type"].get("choices", ()))
        if about["envvar"]:
            yield f"{name} is read from {about['envvar']}"
        if about["required"]:
            yield f"requires {name}"


def _signatures():
    found = {}
    for kind in Library, Config, MemoryTool:
        found[kind.__name__] = [*_signature(kind)]
        own = {name for base in kind.__mro__ if base.__module__.startswith("memlib") for name in vars(base)}
        for name in sorted(name for name in own if not name.startswith("_")):
            found[f"{kind.__name__}.{name}"] = [*_member(kind, name)]
    found["MemoryTool"] += [f"is a {base.__name__}" for base in MemoryTool.__mro__ if "anthropic" in base.__module__]
    return found


def _member(kind, name):
    member = getattr(kind, name)
    if isinstance(inspect.getattr_static(kind, name), classmethod | staticmethod):
        yield "can be called on the class"
    yield from _signature(member) if callable(member) else ["is an attribute"]


def _signature(function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(parameters, 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"takes any {each.kind.description} argument"
            continue
        if each.kind != each.KEYWORD_ONLY:
            yield f"{each.name} is argument {position}"
        if each.kind != each.POSITIONAL_ONLY:
            yield f"{each.name}="
        if each.default is each.empty:
            yield f"requires {each.name}"
        elif not callable(each.default):
            yield f"{each.name} has the default {each.default!r}"


def _errors():
    exported = {name: getattr(memlib, name) for name in memlib.__all__}
    errors = {name: each for name, each in exported.items() if isinstance(each, type) and issubclass(each, Exception)}
    parents = {name: [f"is a {base.__name__}" for base in error.__mro__[1:-2]] for name, error in errors.items()}
    return {"from memlib import": sorted(exported)} | parents


def _settings(user):
    Config().register("NAME", "/notes")
    settings = json.loads(user.run("config"))["settings"]
    return {"settings": [f"{key} = {json.dumps(value)}" for key, value in settings.items()]}


def _other_commands(user):
    """Run what the scenario leaves out."""
    tour.stand_in_for_cron(user)
    user.write("notes/Memory/mem-2025-03-01T0000Z.md", "")
    for line in [
        "demo demo",
        "probe",
        "reindex",
        "config get writer",
        "distill --flush show",
        "search hive --all",
        "schedule",
        "schedule --run",
        "schedule --show",
        "schedule --remove",
        "install connector",
        "uninstall connector",
        "install cursor --dry-run",
    ]:
        user.run(line)
    with DropboxEmulator() as cloud, patch.dict(os.environ, cloud.environment), patch.object(webbrowser, "open", visit):
        user.run(f"login dropbox {' '.join(cloud.login_arguments)}")
        user.run("logout dropbox")
    # A hook ends its process, so it needs one of its own.
    hook = subprocess.run([*MEMLIB, "hook", "start", "--json"], input=b"{}", capture_output=True, check=True)
    user.results.append(("hook", json.loads(hook.stdout)))
    user.write("notes/Memory/scan.pdf", "\0The mast is spruce.")
    user.run("forget --text spruce --yes")
    Library.open().file("bees", long=["A record this long is due for a split. " * 100] * 40)
    user.run("absorb")
    user.run("status")


def _dashboard(user):
    pass_id = Library.open().passes()[0].pass_id
    with subprocess.Popen([*MEMLIB, "dashboard", "--json"], stdout=subprocess.PIPE) as server:
        try:
            printed = json.loads(b"".join(takewhile(lambda line: line != b"}\n", server.stdout)) + b"}")
            user.results.append(("dashboard", printed))
            link, routes, shown = urlsplit(printed["url"]), [], {}
            for page in PAGES:
                routes.append(f"GET /{page}: {_request(link, page.format(pass_id=pass_id))[0]}")
            for page, form in FORMS.items():
                status, html = _request(link, page, urlencode(form | shown))
                routes.append(f"POST /{page} with ({', '.join(form | shown)}): {status}")
                shown = dict(re.findall(r'name="(shown)" value="(\w+)"', html))
        finally:
            server.kill()
    return {"dashboard": routes}


def _request(link, page, form=None):
    with closing(HTTPConnection(link.netloc, timeout=120)) as connection:
        connection.request("GET" if form is None else "POST", f"/{page}{'&' if '?' in page else '?'}{link.query}", form)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


async def _mcp():
    found = {}
    async with Client(
        StdioServerParameters(command=MEMLIB[0], args=[*MEMLIB[1:], "mcp"], env={**os.environ})
    ) as client:
        for tool in (await client.list_tools()).tools:
            hints = tool.annotations.model_dump(by_alias=True, exclude_none=True, exclude={"title"})
            found[f"MCP tool {tool.name}"] = [*_schema(tool.input_schema), *(f"{k} {v}" for k, v in hints.items())]
        for prompt in (await client.list_prompts()).prompts:
            arguments = prompt.arguments or []
            required = [f"requires {each.name}" for each in arguments if each.required]
            found[f"MCP prompt {prompt.name}"] = [f"takes {each.name}" for each in arguments] + required
        found["MCP resources"] = [f"{each.uri}: {each.mime_type}" for each in (await client.list_resources()).resources]
    return found


def _schema(schema, path=""):
    """The promises of a JSON schema. Descriptions are none."""
    for word, value in schema.items():
        if word == "properties":
            for name, inner in value.items():
                yield from _schema(inner, f"{path}.{name}")
        elif word == "items":
            yield from _schema(value, f"{path}[]")
        elif word == "anyOf":
            for inner in value:
                yield from _schema(inner, path)
        elif word == "required":
            yield from (f"requires {path}.{name}" for name in value)
        elif word not in ("description", "title"):
            alternatives = value if word in ("enum", "type") and isinstance(value, list) else [value]
            yield from (f"{path or '.'} {word} {json.dumps(each)}" for each in alternatives)


def _shape(value, path=""):
    """A line for each field, however deep, with the type of its value unless that is None."""
    if fields(value):
        computed = inspect.getmembers(type(value), lambda each: isinstance(each, property | cached_property))
        yield from (f"{path}.{name}" for name, _ in computed if not name.startswith("_"))
        for name in fields(value):
            yield from _shape(getattr(value, name), f"{path}.{name}")
    elif isinstance(value, dict):
        is_mapping = path.rpartition(".")[2] in MAPPINGS
        yield f"{path or '.'}: object"
        for key, each in value.items():
            yield from _shape(each, f"{path}.{'*' if is_mapping else key}")
    elif isinstance(value, list | tuple):
        yield f"{path or '.'}: list"
        for each in value:
            yield from _shape(each, f"{path}[]")
    elif value is None or type(value).__module__.startswith("memlib"):
        yield path or "."
    else:
        yield f"{path or '.'}: {type(value).__name__}"


def _without_blanks(lines):
    """Sort a shape's lines, and leave out those that a longer one implies."""
    return sorted(line for line in lines if not is_implied(line, lines - {line}))
