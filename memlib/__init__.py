"""Durable memory for AI assistants, as plain Markdown files. `Library` and the errors here are the public surface."""

from typing import TYPE_CHECKING

from memlib.errors import BadInput, MemlibError, NoLibrary, Outdated, TryLater

if TYPE_CHECKING:
    from memlib.config import Config
    from memlib.library import Library

__all__ = ["BadInput", "Config", "Library", "MemlibError", "NoLibrary", "Outdated", "TryLater"]


def __getattr__(name: str) -> object:
    """Import on first use, so that `memlib --help` does not pay for it."""
    from importlib import import_module

    if name in ("Config", "Library"):
        return getattr(import_module(f"memlib.{name.lower()}"), name)
    raise AttributeError(f"module 'memlib' has no attribute {name!r}")
