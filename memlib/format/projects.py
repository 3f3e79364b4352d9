"""How a library names a project: by its address, as in `project github.com/ida/kiln` or `project /srv/bakery`.

The address is a repository's remote, or else a folder's path. It stands in the subject itself, so every reader can
tell which project a line is about, and no list of projects has to be kept.
"""

import posixpath
import re

from memlib.format.addendum import clean_subject
from memlib.format.keys import name_key
from memlib.format.names import digest
from memlib.format.patterns import pattern

MAX_ADDRESS = 180
"""A longer address would not fit in a subject, so a digest stands for all but its last part."""
_MARKUP = pattern(r"[|<>\[\]()*`\x00-\x1f\ud800-\udfff]")
_SUBJECT = pattern(r"project ((?:/|[\w.-]+:/|[\w-]+(?:\.[\w-]+)+/).*)", re.IGNORECASE)
_URL = pattern(r"(?:\w+::)?[\w+.-]+://(?:.*@)?(?P<host>[\w.-]+)(?::\d*)?/(?P<path>[^?#@]+)(?:[?#][^@]*)?")
_SCP = pattern(r"(?:[^/\\]*@)?(?P<host>[\w.-]{2,}):(?!//|:)(?P<path>[^?#@]+)")
# What hosts put in one of a repository's URLs and not in the other: GitHub, GitLab, Azure DevOps and Bitbucket.
_HOST_PREFIX = pattern(r"^(?:www|ssh|altssh)\.(?=.*\.)")
_PATH_FILLER = pattern(r"^/(?:v3|scm)(?=/.*/)|/_git(?=/)|/?\.git$")


def project_subject(address: str) -> str:
    """Return the subject under which the lines of the project at this address are filed."""
    if len(address) > MAX_ADDRESS:
        address = f"/{digest(name_key(address))}/{short_name(address)[: MAX_ADDRESS // 2]}"
    return clean_subject(f"project {_MARKUP.sub('-', address)}")


def address_in(subject: str | None) -> str | None:
    """Return the address in a project's subject, or None for any other subject."""
    found = _SUBJECT.fullmatch(subject or "")
    return found[1] if found else None


def short_name(address: str) -> str:
    """Return what people call the project at an address: its last part."""
    return posixpath.basename(address.rstrip("/"))


def short_subject(subject: str | None) -> str:
    """Return the name by which a sentence speaks of a subject: a project's short name, and else the subject itself."""
    address = address_in(subject)
    return short_name(address) if address else subject or ""


def is_called(subject: str | None, name: str) -> bool:
    """Whether a subject is a project whose address ends in this name, as in `kiln` or `ida/kiln`."""
    parts = (address_in(subject) or "").split("/")
    return len(parts) > 1 and name_key("".join(parts[-1 - name.count("/") :])) == name_key(name)


def are_two_projects(one: str | None, other: str | None) -> bool:
    """Whether two subjects are different projects, so that nothing said of one bears on the other."""
    return bool(address_in(one) and address_in(other)) and name_key(one or "") != name_key(other or "")


def is_folder(address: str) -> bool:
    """Whether an address or a directory is an absolute path, of any system."""
    return address.startswith(("/", "\\")) or address[1:2] == ":"


def folder_address(path: str) -> str:
    """Return the address of a folder, from its absolute path as any system writes it."""
    path = re.sub(r"^//\?/", "", path.replace("\\", "/"))
    return posixpath.normpath(re.sub(r"^/?([a-zA-Z]):", lambda drive: f"{drive[1].upper()}:", path))


def remote_address(url: str) -> str | None:
    """Return the host and path in a remote's URL, which are the same over ssh and https. None where it has no host.

    The user name, password and query are left out, since a token can stand in each.
    """
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not found or url.startswith("file:"):
        return None
    host = _HOST_PREFIX.sub("", found["host"].lower())
    path = _PATH_FILLER.sub("", "/" + found["path"].strip("/"))
    # The colon tells a machine's name from the first word of any other subject.
    return f"{host}{path}" if "." in host else f"{host}:{path}"
