"""What the clouds' logins have in common: where their secrets are kept, and how they talk to the user."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from memlib.backends import lapse_mark
from memlib.backends.errors import Denied, LoginLapsed, LoginRequired
from memlib.errors import MemlibError
from memlib.local import folders, platforms
from memlib.local.invocation import runnable

FORMAT = 1
_KEYCHAIN = "memlib"


class Talk(NamedTuple):
    """The means by which a login shows text to the user and asks for some."""

    show: Callable[[str], None]
    ask: Callable[[str], str]
    browser: bool
    """False on a machine where no browser can be opened."""


class Vault:
    """One service's registered app and tokens.

    The tokens go to the keychain. They go to the vault's own file, which only its owner can read, where there is no
    keychain, where it refuses them, or where `MEMLIB_HOME` asks for everything in one folder.
    """

    def __init__(self, scheme: str, home: Path) -> None:
        self.scheme, self.home = scheme, home
        self._path = folders.LOGINS.path(home) / f"{scheme}.json"

    def app(self) -> dict[str, str]:
        """Return the registered app's `client_id` and the like. Empty until a login has given them."""
        return dict(self._read().get("app", {}))

    def tokens(self) -> dict[str, Any]:
        """Return the saved tokens, or raise `LoginRequired` where there are none."""
        stored = self._read()
        if stored.get("in_keychain"):
            with suppress(Exception):  # Each keychain has failures of its own.
                import keyring

                stored["tokens"] = json.loads(keyring.get_password(_KEYCHAIN, self.scheme) or "null")
        if stored.get("tokens"):
            return dict(stored["tokens"])
        log_in = runnable("login", self.scheme)
        if stored.get("in_keychain"):
            raise LoginLapsed(
                f"The keychain does not give the login to {self.scheme}. Unlock the keychain, or run {log_in}."
            )
        raise LoginRequired(f"You are not logged in to {self.scheme}. Run {log_in}.")

    def save(self, tokens: Mapping[str, Any], app: Mapping[str, str] | None = None) -> None:
        """Keep the tokens, and the app if one is given. Raises `Denied` if they cannot be written."""
        kept = {"in_keychain": True} if self._to_keychain(json.dumps(tokens)) else {"tokens": tokens}
        if "tokens" in kept:
            self._clear_keychain()
        self._write({"app": app or self.app(), **kept})
        self.note_lapse(False)

    def forget_tokens(self) -> bool:
        """Delete the tokens, and return whether there were any. The app is kept for the next login."""
        stored = self._read()
        self._clear_keychain()
        if stored:
            self._write({"app": self.app()})
        self.note_lapse(False)
        return bool(stored.get("in_keychain") or stored.get("tokens"))

    def note_lapse(self, has_lapsed: bool) -> None:
        """Record whether the login has lapsed, for `login_notice`. A failure is ignored."""
        mark = lapse_mark(self.scheme, self.home)
        with suppress(OSError):
            if has_lapsed:
                mark.touch()
            else:
                mark.unlink()

    @contextmanager
    def refreshing(self) -> Iterator[None]:
        """Lock the vault to read, refresh and save tokens, so that two processes do not spend one refresh token."""
        platforms.make_folders(self._path.parent)
        with platforms.locked(self._path.parent):
            yield

    def _to_keychain(self, secret: str) -> bool:
        if os.environ.get("MEMLIB_HOME"):
            return False
        with suppress(Exception):
            import keyring

            keyring.set_password(_KEYCHAIN, self.scheme, secret)
            return keyring.get_password(_KEYCHAIN, self.scheme) == secret
        return False

    def _clear_keychain(self) -> None:
        if self._read().get("in_keychain"):
            with suppress(Exception):
                import keyring

                keyring.delete_password(_KEYCHAIN, self.scheme)

    def _read(self) -> dict[str, Any]:
        try:
            stored = dict(json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}
        if stored.get("format") != FORMAT:
            raise Denied(f"{self._path} was written by a newer memlib. Upgrade memlib, or delete it and log in again.")
        return stored

    def _write(self, stored: Mapping[str, Any]) -> None:
        try:
            platforms.write_durably(self._path, json.dumps({"format": FORMAT, **stored}).encode(), private=True)
        except OSError as error:
            raise Denied(f"The login cannot be saved in {self._path}: {error.strerror}.") from None


def require_extra(extra: str, *modules: str) -> None:
    """Raise an error with the command that installs the extra, if one of its modules is missing. Imports nothing."""
    if missing := [module for module in modules if not find_spec(module)]:
        raise MemlibError(
            f"This store needs memlib's `{extra}` extra ({', '.join(missing)} is missing). Nothing was written. "
            f'In the folder that you installed memlib from, run: pip install ".[{extra}]"'
        )
