"""What the remote server remembers: pairing codes, registered clients, grants and their tokens.

It is one private SQLite file outside every library, and holds only hashes of secrets. Each call is one transaction on a
new connection, so a running server obeys `memlib remote revoke` at its next request.
"""

import hashlib
import hmac
import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from memlib.clock import Clock
from memlib.errors import MemlibError, TryLater
from memlib.local import folders

Kind = Literal["code", "access", "refresh"]

FORMAT = 1
SECONDS: dict[Kind, int] = {"code": 60, "access": 3600, "refresh": 90 * 86400}
"""How long each kind of token lasts."""
GRACE_SECONDS = 120
"""How long a spent refresh token still works. Hosts refresh in parallel, and have been seen 76 seconds apart."""
PAIRING_SECONDS = 600
PAIRING_TRIES = 5
REGISTRATIONS_A_MINUTE = 60
UNAPPROVED_CLIENTS = 1000
"""How many registered clients are kept that the owner has never approved. The oldest make room."""

_PAIRING_LETTERS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS server (origin TEXT);
    CREATE TABLE IF NOT EXISTS pairings (hash TEXT PRIMARY KEY, expires REAL, tries INTEGER);
    CREATE TABLE IF NOT EXISTS clients (
        id TEXT PRIMARY KEY, name TEXT, callbacks TEXT, registered REAL, approved INTEGER);
    CREATE TABLE IF NOT EXISTS grants (
        id TEXT PRIMARY KEY, client_id TEXT, client TEXT, callback TEXT, scope TEXT, resource TEXT, library TEXT,
        created REAL, last_used REAL);
    CREATE TABLE IF NOT EXISTS tokens (
        hash TEXT PRIMARY KEY, kind TEXT, grant_id TEXT REFERENCES grants ON DELETE CASCADE, detail TEXT,
        salt BLOB, expires REAL, spent REAL);
    CREATE INDEX IF NOT EXISTS expiry ON tokens (expires);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class Grant(NamedTuple):
    """The owner's consent that one client uses one library through one address."""

    id: str
    client_id: str
    client: str
    """The client's name, which its addenda carry."""
    callback: str
    scope: str
    resource: str
    library: str
    created: datetime | None = None
    last_used: datetime | None = None
    """When it last made an MCP request, to the minute."""


class Token(NamedTuple):
    """What is known of a token that has not expired."""

    grant: Grant
    detail: str
    """A code's authorization request, or an access token's scope."""
    expires: float


class Reused(MemlibError):
    """A code or refresh token came again, so somebody else may have it. Its grant has been revoked."""


class Grants:
    """The file, which is made at the first call. Every method raises `MemlibError` if it cannot be used."""

    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or Clock()
        self.path = folders.REMOTE.path() / "grants.sqlite"

    # The server

    def note_server(self, origin: str) -> None:
        """Remember the address of the server that is starting."""
        with self._change() as db:
            db.execute("DELETE FROM server")
            db.execute("INSERT INTO server VALUES (?)", [origin])

    def last_server(self) -> str | None:
        """Return the address of the server that was started last."""
        with self._open() as db:
            return next((origin for (origin,) in db.execute("SELECT origin FROM server")), None)

    # Pairing codes

    def pair(self) -> str:
        """Make a pairing code."""
        code = "-".join("".join(secrets.choice(_PAIRING_LETTERS) for _ in range(4)) for _ in range(3))
        with self._change() as db:
            db.execute("INSERT INTO pairings VALUES (?, ?, 0)", [_pairing_hash(code), self._now() + PAIRING_SECONDS])
        return code

    def spend_pairing(self, code: str) -> bool:
        """Use a pairing code up, and return whether it was right. A wrong one counts against every code that is open.

        Raises `TryLater` if wrong tries have ended them all.
        """
        with self._change() as db:
            fewest_tries = db.execute("SELECT min(tries) FROM pairings").fetchone()[0]
            if fewest_tries is not None and fewest_tries >= PAIRING_TRIES:
                raise TryLater(f"{PAIRING_TRIES} wrong tries have ended the pairing code.")
            spent = db.execute(
                "DELETE FROM pairings WHERE hash = ? AND tries < ?", [_pairing_hash(code), PAIRING_TRIES]
            )
            if not spent.rowcount:
                db.execute("UPDATE pairings SET tries = tries + 1")
            return bool(spent.rowcount)

    # Clients

    def register(self, id: str, name: str, callbacks: Sequence[str]) -> None:
        """Keep a client. Raises `TryLater` if too many came in the last minute."""
        now = self._now()
        with self._change() as db:
            recent = db.execute("SELECT count(*) FROM clients WHERE registered BETWEEN ? AND ?", [now - 60, now])
            if recent.fetchone()[0] >= REGISTRATIONS_A_MINUTE:
                raise TryLater(f"At most {REGISTRATIONS_A_MINUTE} clients can register in a minute. Try again shortly.")
            db.execute("INSERT INTO clients VALUES (?, ?, ?, ?, 0)", [id, name, json.dumps(callbacks), now])
            oldest = "SELECT id FROM clients WHERE NOT approved ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            db.execute(f"DELETE FROM clients WHERE id IN ({oldest})", [UNAPPROVED_CLIENTS])

    def client(self, id: str) -> tuple[str, list[str]] | None:
        """Return a registered client's name and callbacks."""
        with self._open() as db:
            row = db.execute("SELECT name, callbacks FROM clients WHERE id = ?", [id]).fetchone()
        return (row[0], json.loads(row[1])) if row else None

    # Grants

    def add(self, grant: Grant, request: str) -> str:
        """Keep a grant, and from now on its client. Returns the authorization code, which remembers the `request`."""
        with self._change() as db:
            db.execute("INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)", [*grant[:-2], self._now()])
            db.execute("UPDATE clients SET approved = 1 WHERE id = ?", [grant.client_id])
            return self._issue(db, "code", grant, request)

    def all(self) -> list[Grant]:
        """List the grants that have not expired, oldest first."""
        with self._change() as db:
            return [_grant(row) for row in db.execute("SELECT * FROM grants ORDER BY created")]

    def note_use(self, grant: Grant) -> None:
        """Record that a grant is in use. That waits for the disk, so it is done once a minute at most."""
        now = self._now()
        if not grant.last_used or abs(now - grant.last_used.timestamp()) >= 60:
            with self._change() as db:
                db.execute("UPDATE grants SET last_used = ? WHERE id = ?", [now, grant.id])

    def revoke(self, id: str) -> None:
        """End a grant, with all its tokens."""
        with self._change() as db:
            db.execute("DELETE FROM grants WHERE id = ?", [id])

    def revoke_all(self) -> None:
        """End every grant and every pairing code."""
        with self._change() as db:
            db.execute("DELETE FROM grants")
            db.execute("DELETE FROM pairings")

    # Tokens

    def find(self, kind: Kind, secret: str) -> Token | None:
        """Look a token up. One that is spent is still found, so that its reuse is noticed."""
        with self._open() as db:
            row = db.execute(
                "SELECT grants.*, detail, expires FROM tokens JOIN grants ON grants.id = grant_id"
                " WHERE hash = ? AND kind = ? AND expires > ?",
                [_hash(secret), kind, self._now()],
            ).fetchone()
        return Token(_grant(row[:-2]), *row[-2:]) if row else None

    def exchange(self, secret: str, grant: Grant, scope: str) -> tuple[str, str] | None:
        """Spend a code or a refresh token of this grant, for an access token and the next refresh token.

        Returns None if it has gone since it was found. Raises `Reused` if it was spent before: a code at any time, a
        refresh token before the grace.
        """
        with self._change() as db:
            row = db.execute("SELECT kind, spent FROM tokens WHERE hash = ?", [_hash(secret)]).fetchone()
            if not row:
                return None
            kind, spent = row
            if spent is None:
                db.execute("UPDATE tokens SET spent = ? WHERE hash = ?", [self._now(), _hash(secret)])
                refresh = self._issue(db, "refresh", grant, "", _successor(db, secret))
                return self._issue(db, "access", grant, scope), refresh
            if kind == "refresh" and self._now() - spent <= GRACE_SECONDS:
                return self._issue(db, "access", grant, scope), _successor(db, secret)
            db.execute("DELETE FROM grants WHERE id = ?", [grant.id])
        raise Reused(f"A spent token of grant {grant.id} came again, so the grant was revoked. Connect it anew.")

    def _issue(self, db: sqlite3.Connection, kind: Kind, grant: Grant, detail: str, secret: str | None = None) -> str:
        """Keep a token's hash, and return the token: a random one, unless a `secret` is given."""
        secret = secret or secrets.token_hex(32)
        row = [_hash(secret), kind, grant.id, detail, secrets.token_bytes(32), self._now() + SECONDS[kind]]
        db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, NULL)", row)
        return secret

    # The file

    def _now(self) -> float:
        return self._clock.now().timestamp()

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        """Begin a transaction that excludes other writers, and clear away what has expired."""
        with self._open() as db, db:
            db.execute("BEGIN IMMEDIATE")
            db.execute("DELETE FROM pairings WHERE expires <= ?", [self._now()])
            if db.execute("DELETE FROM tokens WHERE expires <= ?", [self._now()]).rowcount:
                db.execute("DELETE FROM grants WHERE id NOT IN (SELECT grant_id FROM tokens)")
            yield db

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():
                self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
                self.path.touch(0o600)
            with closing(sqlite3.connect(self.path, isolation_level=None)) as db:
                db.execute("PRAGMA foreign_keys = ON")
                version = db.execute("PRAGMA user_version").fetchone()[0]
                if version > FORMAT:
                    raise MemlibError(
                        f"{self.path} was written by a newer memlib. Nothing was changed. Upgrade memlib."
                    )
                if not version:
                    db.executescript(_SCHEMA)
                yield db
        except (OSError, sqlite3.Error) as error:
            raise MemlibError(
                f"{self.path} cannot be used ({error}). Nothing was changed. If it is damaged, delete it: that ends "
                "every grant, and touches no library."
            ) from None


def _successor(db: sqlite3.Connection, secret: str) -> str:
    """Return the first refresh token after this spent token that is not spent itself, issued yet or not.

    Each is derived from the one before and its salt. So parallel refreshes all get the same token, and a grant never
    has a second line of tokens that a thief could follow unnoticed.
    """
    salt_if_spent = "SELECT salt FROM tokens WHERE hash = ? AND spent IS NOT NULL"
    while row := db.execute(salt_if_spent, [_hash(secret)]).fetchone():
        secret = hmac.new(row[0], secret.encode(), "sha256").hexdigest()
    return secret


def _grant(row: Sequence[object]) -> Grant:
    return Grant._make(datetime.fromtimestamp(each, UTC) if isinstance(each, float) else each for each in row)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _pairing_hash(code: str) -> str:
    """Hash a pairing code, however a phone's keyboard has cased and spaced it."""
    return _hash("".join(filter(str.isalnum, code.upper())))
