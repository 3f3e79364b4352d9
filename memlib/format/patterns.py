"""Regular expressions that are compiled when first used. Compiling them all would cost a fifth of a command's time."""

import re
from typing import cast


class _Lazy:
    """A stand-in for a compiled pattern, which compiles it when one of its methods is first used."""

    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> object:
        value = self.__dict__[name] = getattr(re.compile(*self._arguments), name)
        return value


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Return what `re.compile` would, but put off the compiling until the first use."""
    return cast(re.Pattern[str], _Lazy(source, flags))
