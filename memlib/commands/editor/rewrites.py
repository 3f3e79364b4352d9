"""From audited rewrites to a pass. Editing happens outside the lease, so each base is checked again under it."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.absorb.draft import Draft, Drafter
from memlib.commands.absorb.snapshot import Snapshot
from memlib.commands.editor.amendment import amended
from memlib.commands.editor.audit import sweeps
from memlib.commands.editor.sheet import sheets_of
from memlib.commands.editor.steps import Rewrite
from memlib.errors import AuditFailed, BadInput, MemlibError
from memlib.format.keys import name_key
from memlib.format.manifest import Judgement
from memlib.format.markdown import one_line

NOBODY, MODEL = "nobody", "model"
"""The two readers that are not somebody's name."""
USER = "the user"
"""The editor who decides on each item in person."""


class BaseChanged(MemlibError):
    """The library is no longer what the editor was shown."""


class Judged(NamedTuple):
    accepted: Sequence[Rewrite] = ()
    turned_down: Sequence[Judgement] = ()

    def drafter(self, *, unattended: bool = False, start: Drafter = Draft) -> Drafter:
        """A rewrite whose base has changed raises `BaseChanged`; or, unattended, leaves its subject to the rules."""

        def draft(snapshot: Snapshot, now: datetime) -> Draft:
            rules = start(snapshot, now)
            bases = {sheet.base for sheet in sheets_of(rules)} if self.accepted else set()
            outdated = [each for each in self.accepted if each.sheet.base not in bases]
            if outdated and not unattended:
                raise base_changed(each.sheet.name for each in outdated)
            current = [each for each in self.accepted if each.sheet.base in bases]
            result = amended(rules, current, now)
            result.state.notices += sweeps([each for each in current if each.editor != USER])
            result.judgements += self.turned_down
            result.judgements += (refused(each, ["the subject changed while it was edited"]) for each in outdated)
            return result

        return draft

    def read_by(self, reader: str, reject: Mapping[str, str]) -> "Judged":
        """With the verdict of a reader who has seen the packet. `reject` has the findings, by subject."""
        reader, findings = one_line(reader), {name_key(subject): why for subject, why in reject.items()}
        edited = {name_key(each.sheet.name): each.sheet.name for each in self.accepted}
        if unknown := [subject for subject in reject if name_key(subject) not in edited]:
            raise BadInput(
                f"{unknown[0]} has no rewrite to reject, so nothing was written. "
                f"The subjects with one are: {', '.join(edited.values()) or 'none'}."
            )
        if reject and reader == NOBODY:
            raise BadInput("A rejection needs the name of its reader. Nothing was written.")
        read = [each._replace(reader="" if reader == NOBODY else reader) for each in self.accepted]
        found = [(each, findings.get(name_key(each.sheet.name))) for each in read]
        rejections = (rejected(each, why) for each, why in found if why is not None)
        return Judged([each for each, why in found if why is None], [*self.turned_down, *rejections])


def refused(rewrite: Rewrite, faults: Sequence[str]) -> Judgement:
    return Judgement(rewrite.sheet.name, rewrite.editor, "refused", findings="\n".join(map(one_line, faults)))


def rejected(rewrite: Rewrite, findings: str) -> Judgement:
    return Judgement(rewrite.sheet.name, rewrite.editor, "rejected", rewrite.reader, one_line(findings))


def base_changed(names: Iterable[str]) -> BaseChanged:
    return BaseChanged(
        f"The plan was made on a base that has changed since ({', '.join(dict.fromkeys(names))}), so it was refused "
        "and nothing was written. Get a fresh plan, and make the edits there."
    )


def refusal(faults: Mapping[str, Sequence[str]]) -> AuditFailed:
    """`faults` is by subject."""
    lines = "".join(f"\n  {subject}: {fault}" for subject, own in faults.items() for fault in own)
    return AuditFailed(f"The audit refused these edits, so nothing was written. Mend them and try again:{lines}")
