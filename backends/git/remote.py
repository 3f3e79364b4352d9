"""Fetch one branch from its remote and push to it. Nothing here forces."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from memlib.backends.errors import OutcomeUnknown, Unreachable
from memlib.backends.git.command import SILENT, GitResult, without_password
from memlib.backends.git.repository import Repository, clear_stale_locks
from memlib.local.invocation import runnable

TIMEOUT = 25.0
"""Seconds after which a fetch or push that has not ended is given up."""
_HEADS = "refs/heads/"
_CONTENDED = re.compile("failed to update ref|cannot lock ref|reference already exists|incorrect old value")


class Remote:
    """The branch on a remote that a local branch follows."""

    def __init__(self, repository: Repository, name: str, branch: str) -> None:
        self._repository = repository
        self._name = name
        self._branch = branch
        self._url = repository.settings[f"remote.{name}.url"]
        self.label = f"{name}/{branch.removeprefix(_HEADS)}"
        self._tracking = f"refs/remotes/{self.label}"
        self._every_branch = f"{_HEADS}*:refs/remotes/{name}/*"
        self._known = self._tracking_refs()
        self._silence = repository.own_dir / "silent"

    @classmethod
    def of(cls, repository: Repository, branch: str) -> Remote | None:
        """Return the branch's upstream; else the branch of the same name on `origin`, or on the only remote."""
        settings, section = repository.settings, f"branch.{branch.removeprefix(_HEADS)}"
        names = [found[1] for key in settings if (found := re.fullmatch(r"remote\.(.+)\.url", key))]
        name = settings.get(f"{section}.remote", names[0] if len(names) == 1 else "origin")
        return cls(repository, name, settings.get(f"{section}.merge", branch)) if name in names else None

    @property
    def tip(self) -> str | None:
        """The branch's commit when it was last fetched or pushed."""
        return self._known.get(self._tracking)

    @property
    def branches(self) -> list[str]:
        """The names of the remote's branches, as far as they are known here."""
        names = (ref.removeprefix(f"refs/remotes/{self._name}/") for ref in self._known)
        return [name for name in names if name != "HEAD"]

    def fetch(self) -> None:
        """Learn the branch's tip, or raise `Unreachable`."""
        fetch = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--", self._name)
        result = self._exchange(*fetch, f"+{self._branch}:{self._tracking}")
        if "couldn't find remote ref" in result.errors:
            self._repository.git.run("update-ref", "-d", self._tracking)
            result = self._exchange(*fetch, f"+{self._every_branch}")
        if result.code:
            raise self._unreachable(result)
        self._known = self._tracking_refs()
        (self._repository.own_dir / "fetched").touch()

    def push(self, commit: str) -> bool:
        """Make the commit the branch's tip. False, after a fetch, if another writer came first.

        Raises `Unreachable` if the remote did not take it, and `OutcomeUnknown` if there is no telling.
        """
        with suppress(FileNotFoundError):
            # A filer has just waited out a fetch. Making it wait again would only delay its turn to the queue.
            if 0 <= time.time() - self._silence.stat().st_mtime < TIMEOUT:
                raise self._unreachable(GitResult(SILENT, b"", "it gave no answer a moment ago"))
        base = self.tip
        plain = ("--porcelain", "--progress", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
        result = self._exchange("push", *plain, "--", self._name, f"{commit}:{self._branch}")
        report = re.search(r"^(.)\t[^\t]+\t(.*)$", result.text, re.MULTILINE)
        flag, verdict = report.groups() if report else ("", "")
        if flag in (" ", "*"):
            # Git moves the tracking ref itself, but only under the usual refspec.
            if self._repository.settings.get(f"remote.{self._name}.fetch") != f"+{self._every_branch}":
                self._repository.git.attempt("update-ref", self._tracking, commit)
            self._known[self._tracking] = commit
            return True
        # "=" is a rival's commit that equals ours: same bytes, parent, author and second. Only one may win.
        if flag == "=" or verdict.startswith("[rejected]") or (flag and _CONTENDED.search(verdict + result.errors)):
            self.fetch()
            return False
        if verdict.startswith("[remote rejected]"):
            self.fetch()
            if self.tip != base:
                return False
            raise Unreachable(
                f"{self._place} declined the push: {result.cause}. Nothing was pushed. If it objects to a secret in "
                f"a note, take that out with {runnable('forget --text WORDS')}."
            )
        if not report and not re.search(r"(Enumerating|Counting|Writing) objects|Total \d", result.errors):
            raise self._unreachable(result)
        return self._settle(commit, result)

    def _settle(self, commit: str, broken_off: GitResult) -> bool:
        """Find out what became of a push that was sent but not answered."""
        unknown = OutcomeUnknown(
            f"The push to {self._place} broke off ({broken_off.cause}), so it may or may not have arrived. "
            "The next fetch will show."
        )
        base = self.tip
        try:
            self.fetch()
        except Unreachable:
            raise unknown from None
        if self._repository.merge_base(commit, self.tip) == commit:
            return True
        if self.tip != base:
            return False
        # A server that was only slow may still accept it.
        raise unknown if broken_off.code == SILENT else self._unreachable(broken_off)

    def _exchange(self, *arguments: str) -> GitResult:
        """Run a command that talks to the remote, after clearing up behind one that was killed."""
        repository = self._repository
        running = repository.own_dir / "exchanging"
        if running.exists():
            # For a remote on this disk, the git that received our push was our own child and died with us.
            here = repository.top / Path(self._url.removeprefix("file://"))
            theirs = [here / "HEAD.lock", here / f"{self._branch}.lock"] if (here / "HEAD").is_file() else []
            clear_stale_locks(repository.common_dir / f"{self._tracking}.lock", *theirs)
        running.touch()
        result = repository.git.attempt(*arguments, timeout=TIMEOUT)
        if result.code >= 0:
            running.unlink()
        if result.code == SILENT:
            self._silence.touch()
        else:
            self._silence.unlink(missing_ok=True)
        return result

    def _tracking_refs(self) -> dict[str, str]:
        listed = self._repository.git.run(
            "for-each-ref", "--format=%(refname) %(objectname)", f"refs/remotes/{self._name}/"
        )
        return dict(line.split(" ") for line in listed.text.split("\n") if line)

    @property
    def _place(self) -> str:
        return without_password(self._url)

    def _unreachable(self, result: GitResult) -> Unreachable:
        return Unreachable(
            f"Cannot exchange commits with {self._place}: {result.cause}. Nothing was pushed. "
            "Check the connection, and that git can fetch and push there without asking for a password."
        )


def last_fetched(repository: Repository) -> datetime | None:
    """Return the time of the last fetch that succeeded, if any did."""
    marker = repository.own_dir / "fetched"
    return datetime.fromtimestamp(marker.stat().st_mtime, UTC) if marker.exists() else None
