"""The skill that asks "library first?" at filing time (§5), as a folder or as a ZIP to upload."""

import io
import os
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from memlib.commands.install.clients import NAME
from memlib.commands.install.draft import Draft, File
from memlib.errors import BadInput
from memlib.local import folders
from memlib.templates import render

Output = str | os.PathLike[str] | None
_MARK = "<!-- Written by memlib install. Delete this line to keep your own edits. -->"


def skill(name: str, body: str) -> str:
    return render("skill.md", name=name, mark=_MARK, body=body.strip())


def skill_path(skills: Path) -> Path:
    return skills / NAME / "SKILL.md"


def zip_path(client: str, output: Output = None) -> Path:
    if output:
        return Path(output).expanduser().absolute()
    archives = folders.SKILL_ARCHIVES.path()
    return archives.with_name(archives.name.replace("*", client))


def put_skill(draft: Draft, path: Path, text: str | None) -> bool:
    """Write the skill, or with None remove it. False if somebody's own is there, which stays."""
    with draft.editing(path) as file:
        if _is_theirs(file):
            return False
        file.put(None if text is None else text.encode(), f"skill {NAME}")
        return True


def put_zip(draft: Draft, path: Path, name: str, body: str) -> None:
    """The same skill always gives the same bytes. It is not compressed, so its mark shows in them."""
    archive = io.BytesIO()
    with ZipFile(archive, "w") as writing:
        member = ZipInfo(f"{name}/SKILL.md")
        member.external_attr = 0o100644 << 16
        writing.writestr(member, skill(name, body))
    with draft.editing(path) as file:
        if _is_theirs(file) or not (file.before or b"PK").startswith(b"PK"):
            raise BadInput(f"{path} is there already, so nothing was changed. Name another file with --output.")
        file.put(archive.getvalue(), f"skill {name}")


def _is_theirs(file: File) -> bool:
    return bool(file.before) and _MARK.encode() not in (file.before or b"")
