"""The user's libraries and settings, in one TOML file outside every library."""

from __future__ import annotations

import os
import re
import tomllib
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memlib.backends import SCHEMES, scheme_of
from memlib.errors import BadInput, MemlibError, NoLibrary
from memlib.format.names import MEMORY
from memlib.local import folders, platforms
from memlib.local.invocation import library_in_use, runnable

FORMAT = 1
Value = str | int | bool | list[str]


class Setting(NamedTuple):
    """One setting's default, which also gives its type, and what it means."""

    default: Value
    meaning: str


SETTINGS = {
    "default": Setting("", "The library to use when nothing else names one."),
    "writer": Setting("memlib", "Who addenda are attributed to when the caller does not say."),
    "timezone": Setting("", "The time zone in which days are shown, such as Europe/Berlin, if not the machine's."),
    "context.budget": Setting(9000, "The most bytes that `context` prints."),
    "context.profile": Setting(800, "The characters of Identity that `context` always has."),
    "context.character": Setting(1000, "The characters of Operating Doctrine that `context` always has."),
    "snapshot.hits": Setting(4, "The most lines that are recalled for a prompt or a `context --query`."),
    "snapshot.characters": Setting(2800, "The most characters that those lines take."),
    "embeddings.provider": Setting(
        "off", "Search by meaning: off, local, or one that is sent your lines (openai, voyage, ollama, gemini, vertex)."
    ),
    "embeddings.model": Setting("", "The embedding model, if not the provider's usual one."),
    "embeddings.url": Setting("", "The provider's address, if not its usual one."),
    "embeddings.key_variable": Setting("", "The name of the environment variable that holds the provider's key."),
    "embeddings.key_command": Setting("", "A shell command that prints the key or token, in place of a variable."),
    "embeddings.timeout": Setting(15, "The most seconds that one request to the provider takes."),
    "model.provider": Setting("off", "The language model: off, openai (or any server like it), ollama or command."),
    "model.name": Setting("", "The model's name at that provider."),
    "model.url": Setting("", "The provider's address, if not its usual one."),
    "model.command": Setting("", "A shell command that reads a prompt and prints JSON, for the provider `command`."),
    "model.key_variable": Setting("", "The name of the environment variable that holds the provider's key."),
    "model.key_command": Setting("", "A shell command that prints the key or token, in place of a variable."),
    "model.timeout": Setting(180, "The most seconds that one question to the model takes."),
    "model.context": Setting(16384, "The tokens that the model takes in, prompt and reply together."),
    "absorb.model": Setting(True, "Whether the configured model edits state in a pass, or only the rules do."),
    "tidy.items": Setting(20, "A subject with more state items than this is due for a tidy."),
    "tidy.days": Setting(30, "So is one with three items that nobody has confirmed for this many days."),
    "flush.every": Setting(10, "In a library with `flush` on, the transcript is distilled after this many responses."),
    "hooks.enabled": Setting(True, "Whether the hooks do anything. False switches them all off."),
    "hooks.exclude": Setting([], "Working directories in which the hooks do nothing, as `directories` are matched."),
    "hooks.stop_after": Setting(10, "After this many responses with nothing filed, the assistant is asked to file."),
    "libraries.NAME.location": Setting("", "Where the library of this name is."),
    "libraries.NAME.search_all": Setting(True, "Whether `search --all` includes this library."),
    "libraries.NAME.synced": Setting(
        False, "Whether a sync client keeps its folder, though memlib finds no sign of one."
    ),
    "libraries.NAME.flush": Setting(False, "Whether the hooks send transcripts to the model, to be distilled."),
    "libraries.NAME.directories": Setting(
        [], "The working directories in which this library is used, with those below and their worktrees and clones."
    ),
    "libraries.NAME.includes": Setting("", "Another library, whose pinned lines and standing rules `context` adds."),
}


def time_zone(name: str) -> tzinfo:
    """Return the time zone of an IANA name. Raises `BadInput` where there is none."""
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadInput(
            f"There is no time zone {name!r}, so nothing was changed. Give an IANA name, as in "
            f"{runnable('config set timezone Europe/Berlin')}."
        ) from None


def check_library_name(name: str) -> None:
    """Refuse a name that a library cannot have."""
    if not re.fullmatch(r"\w[^/\\:|`<>]{0,79}", name) or ".." in name or not name.isprintable():
        raise BadInput(
            f"{name!r} cannot be a library's name, so nothing was written. Start with a letter or digit, keep to 80 "
            "characters, and leave out '..' and / \\ : | ` < >."
        )


def check_location(location: str) -> None:
    """Refuse what looks like a store that memlib lacks, which would otherwise be taken for a relative path."""
    if re.match(r"[\w@.+-]{2,}:", location) and not scheme_of(location) and not os.path.exists(location):
        raise NoLibrary(
            f"{location} names no store that this memlib has, so nothing was written. Give a folder's path, such as "
            f"one that a sync client keeps, or start the location with {' or '.join(f'{each}:' for each in SCHEMES)}"
        )


class Config:
    """The configuration as it stands on disk. A missing file is an empty one."""

    def __init__(self) -> None:
        self.path = folders.CONFIG.path(folders.chosen_home() or platforms.config_dir())
        self._load()

    def _load(self) -> str:
        """Read the file again, and return its text."""
        try:
            text = self.path.read_text(encoding="utf-8-sig") if self.path.exists() else ""
            self._values: dict[str, Any] = tomllib.loads(text)
        except (OSError, ValueError) as error:
            raise MemlibError(
                f"{self.path} cannot be read ({error}). Nothing was written. Mend or delete it."
            ) from None
        if self._values.get("format", FORMAT) != FORMAT:
            raise MemlibError(f"{self.path} was written by a newer memlib. Nothing was written. Upgrade memlib.")
        return text

    def get(self, key: str) -> Any:
        """Return a setting's value, or its default."""
        path, setting = _look_up(key)
        value: Any = self._values
        for part in path:
            value = value.get(part) if isinstance(value, dict) else None
        if value is not None and type(value) is not type(setting.default):
            raise MemlibError(
                f"{key} in {self.path} must be {_kind(setting)}. Change it with {runnable('config set KEY VALUE')}."
            )
        return setting.default if value is None else value

    def set(self, key: str, value: Value | None) -> None:
        """Store a setting, or with None remove it. The rest of the file, comments included, is kept."""
        import tomlkit

        path, setting = _look_up(key, whole_library=value is None)
        value = None if value is None else _convert(key, value, setting)
        if path[-1] in ("default", "includes") and value and value not in self.libraries:
            raise BadInput(f"No library is named {value!r}, so nothing was changed. {self._known_libraries()}")
        if value and key == "timezone":
            time_zone(str(value))
        if value and path[-1] == "location":
            value = _anchored(str(value))
        try:
            platforms.make_folders(self.path.parent)
            with platforms.locked(self.path.parent):
                table = document = tomlkit.parse(self._load() or f"format = {FORMAT}\n")
                for part in path[:-1]:
                    table = table.setdefault(part, {})
                if value is None:
                    table.pop(path[-1], None)
                else:
                    table[path[-1]] = value
                if value is None and key.removesuffix(".location") == f"libraries.{document.get('default')}":
                    del document["default"]
                platforms.write_durably(self.path, tomlkit.dumps(document).encode())
        except OSError as error:
            raise MemlibError(
                f"{self.path} cannot be written ({error.strerror}). Set MEMLIB_HOME to a writable folder."
            ) from None
        self._load()

    def everything(self) -> dict[str, Value]:
        """Return every setting with its value. Those of a library are given once for each library."""
        keys = [key for key in SETTINGS if "NAME" not in key]
        keys += [key.replace("NAME", name) for key in SETTINGS if "NAME" in key for name in self.libraries]
        return {key: self.get(key) for key in keys}

    @property
    def libraries(self) -> dict[str, str]:
        """Each library's location, by name."""
        names = self._values.get("libraries")
        if not isinstance(names, dict):
            return {}
        found = {name: self.get(f"libraries.{name}.location") for name in names}
        return {name: location for name, location in found.items() if location}

    def choose(self, wanted: str | None = None, directory: Path | None = None) -> tuple[str | None, str]:
        """Return the name, if it has one, and the location of the library to `use`.

        That is `wanted`, else `MEMLIB_LIBRARY`, else the one tied to the working directory, else the default.
        """
        wanted = wanted or self.implied(directory)
        if not wanted:
            raise NoLibrary(f"No library is set up. Build one with {runnable('init')}, or name one with --library.")
        check_location(self.libraries.get(wanted, wanted))
        name, location = (wanted, self.libraries[wanted]) if wanted in self.libraries else (None, wanted)
        self.use(location, name)
        return name, location

    def implied(self, directory: Path | None = None) -> str | None:
        """Return the name or location that is meant when a command gives none."""
        return os.environ.get("MEMLIB_LIBRARY") or self._tied(directory) or self.get("default") or None

    @property
    def zone(self) -> tzinfo | None:
        """The time zone that is set. None is the machine's."""
        name = self.get("timezone")
        return time_zone(name) if name else None

    def use(self, location: str, name: str | None = None) -> None:
        """Have the commands that this thread prints from now on reach the library at this location."""
        library_in_use.set(partial(self._as_option, location, name))

    def name_of(self, location: str) -> str | None:
        """Return the name of the library at this location, if it has one.

        A library that was entered by hand may be known by the folder above its `Memory`.
        """
        names = {known: name for name, known in reversed(self.libraries.items())}
        return names.get(location) or names.get(re.sub(rf"[/\\]{MEMORY}$", "", location))

    def included_by(self, location: str) -> str | None:
        """Return the name of the other library whose pinned lines and standing rules this one's context includes."""
        name = self.name_of(location)
        other = self.get(f"libraries.{name}.includes") if name else ""
        return other if other not in ("", name) else None

    def register(self, name: str, location: str) -> str:
        """Remember a library under this name, or a numbered one if that is taken. The first becomes the default."""
        names = (name, *(f"{name}-{number}" for number in range(2, len(self.libraries) + 3)))
        name = next(name for name in names if self.libraries.get(name, location) == location)
        self.set(f"libraries.{name}.location", location)
        if self.get("default") not in self.libraries:
            self.set("default", name)
        return name

    def _as_option(self, location: str, name: str | None) -> str | None:
        """Return what `-L` must say to reach a library, or None if a bare command does, in any directory and shell."""
        name = name or self.name_of(location)
        tied = (other for other in self.libraries if self.get(f"libraries.{other}.directories"))
        meant = {self.get("default"), os.environ.get("MEMLIB_LIBRARY") or self.get("default"), *tied}
        is_implied = all(each == location or (name and name in (each, self.name_of(each))) for each in meant)
        return None if is_implied else name or location

    def _tied(self, directory: Path | None) -> str | None:
        """Return the library whose `directories` hold this one, or its project. The nearest wins."""
        ties = {folder: name for name in sorted(self.libraries) for folder in self.get(f"libraries.{name}.directories")}
        return ties.get(_nearest(directory or Path(), list(ties)) or "")

    def _known_libraries(self) -> str:
        return (
            f"The libraries are: {', '.join(self.libraries)}."
            if self.libraries
            else f"Build one with {runnable('init')}."
        )


def hooks_run_in(config: Config, directories: list[Path]) -> bool:
    """Return whether the hooks are on, and none of these working directories is excluded."""
    if not config.get("hooks.enabled"):
        return False
    return not any(_nearest(here, config.get("hooks.exclude")) for here in directories)


def _nearest(directory: Path, folders: list[str]) -> str | None:
    """Return the nearest of these folders that holds a directory. Most users list none, and are spared the import."""
    if not folders:
        return None
    from memlib.local.projects import nearest_folder

    return nearest_folder(directory, folders)


def _look_up(key: str, *, whole_library: bool = False) -> tuple[list[str], Setting]:
    """Return the key's path through the file's tables, and its setting. A library's name may have dots in it."""
    if key in SETTINGS:
        return key.split("."), SETTINGS[key]
    table, _, rest = key.partition(".")
    name, _, field = rest.rpartition(".")
    if name and (setting := SETTINGS.get(f"{table}.NAME.{field}")):
        return [table, name, field], setting
    if whole_library and key.startswith("libraries."):
        return key.split(".", 1), Setting("", "")
    raise BadInput(f"There is no setting {key!r}. The settings are: {', '.join(SETTINGS)}.")


def _convert(key: str, value: Value, setting: Setting) -> Value:
    """Return the value in the setting's type, since the command line gives only words."""
    if isinstance(setting.default, list):
        paths = value if isinstance(value, list) else [str(value)]
        return [str(Path(path).expanduser().absolute()) for path in paths]
    text = " ".join(value) if isinstance(value, list) else str(value)
    if isinstance(setting.default, str):
        return text
    if isinstance(setting.default, bool):
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
    elif text.isdecimal() and int(text):
        return int(text)
    raise BadInput(f"{key} must be {_kind(setting)}, not {text!r}. Nothing was changed.")


def _anchored(location: str) -> str:
    """Return the location as it can be used from any working directory."""
    check_location(location)
    return location if scheme_of(location) else os.path.abspath(os.path.expanduser(location))


def _kind(setting: Setting) -> str:
    return {str: "text", int: "a whole number above zero", bool: "true or false", list: "a list"}[type(setting.default)]
