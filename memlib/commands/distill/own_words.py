"""What in a turn is its speaker's own. Clients put much else under the user's name, memlib's own context included."""

import re
import unicodedata

from memlib.format.patterns import pattern

MARK = "[memlib hook, not the user]"
"""Opens all that a hook says. Clients replay some of it as a prompt, which must never count as the user's words."""
PROMPT_MARK = "[memlib prompt, not the user]"
"""Opens what distilling sends, since a model that is a command keeps a transcript of its own."""

_TYPED = pattern(r"(?s)<(command-args|user_query)>(.*?)(?:</\1>|\Z)")
_WRAPPER = pattern(
    r"(?<!`)<(system[-_]reminder|task-notification|(?:local-)?command-[\w-]+|bash-[\w-]+|ide_\w+"
    r"|hook[_-]\w+|[\w-]{1,30}-hook"
    r"|teammate-message|environment_context|user_instructions|INSTRUCTIONS|turn_aborted|user_shell_command"
    r"|subagent_notification|skill|attached_files|tool_(?:result|response|output)|function_results)"
    r"(?: [^<>]*)?>"
)
# A message that opens like this is the client's to its end.
_NOBODYS = pattern(
    r"\s*(?:\[Request interrupted|Caveat:|This session is being continued from|<task-notification>|<teammate-message"
    r"|[A-Z][\w:|-]+ hook (?:feedback|success|blocking|error|additional context|stopped)"
    r"|# AGENTS\.md instructions|Another language model started to solve|Base directory for this skill)"
)
_IDE_PREAMBLE = pattern(r"(?s)\A\s*# (?:Context from my IDE|Files mentioned by).*?## My request for Codex:")
# The context ends with what it left out. Whatever else a hook says has no known end.
_MEMLIBS = pattern(
    r"(?ms)(?:\[memlib (?:hook|prompt), not the user\]|<!-- memlib briefing|^[ >]*# Memory: [^\n]*\n[ >]*\d+ addend)"
    r"(?:.*?^[ >]*Left out: [^\n]*|.*)"
)
_LIBRARY_LINE = pattern(r"(?im)^.*(?:\[(?:stated|corrected|inferred)\\?\]|said: “.{1,200}” \(turn \d+\)).*$")
_PASTED = pattern(
    r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^[ \t]*>[^\n]*"
    r"|(?i:\b(?:translate|proofread|(?:rephrase|summari[sz]e) (?:this|the following))\b[^\n:.]{0,40}:\s.*"
    r"|(?<!\bI )\b(?:said|says|wrote|writes|replied|texted):\s+[^\n]*)"
)
_QUOTATION = pattern(
    r"""(?<!\w)["“„][^"“”\n]{1,400}["”“]|«[^»\n]{1,400}»|`[^`\n]{1,400}`|(?<!\w)['‘](?=\w)[^\n]{1,400}?['’](?!\w)"""
)
_FIRST_PERSON = pattern(r"\b(?:I|[Mm]y|[Ii]ch|[Mm]eine?|[Ii]k|[Jj]e|[Ss]oy)\b")
_GAP = "\n…\n"


def own_words(text: str) -> str:
    """The text without what a client, a hook or memlib put there."""
    if _NOBODYS.match(text):
        return ""
    text = _unwrapped(_TYPED.sub(r"\2", _IDE_PREAMBLE.sub("", text)))
    if _NOBODYS.match(text):
        return ""
    text = _MEMLIBS.sub("\n", text)
    if "]" in text or "said: “" in text:
        text = _LIBRARY_LINE.sub("", text)
    return text.strip()


def quotable(words: str) -> str:
    """Own words without code blocks, quotations and texts to work on, in which "I" is somebody else."""
    return _QUOTATION.sub(_unless_speech, _PASTED.sub(_GAP, unicodedata.normalize("NFC", words)))


def _unless_speech(quotation: re.Match[str]) -> str:
    text = quotation[0]
    is_title = text.istitle() and len(text.split()) > 1
    return _GAP if _FIRST_PERSON.search(text) and not is_title else text


def _unwrapped(text: str) -> str:
    """A wrapper that is never closed runs to the end, unless it stands in a sentence that only mentions it."""
    last_closed = {tag[1]: tag.start() for tag in re.finditer(r"</([\w-]+)>", text)}
    kept, done = [], 0
    for tag in _WRAPPER.finditer(text):
        name, start = tag[1], tag.start()
        if start < done:
            continue
        if last_closed.get(name, -1) >= tag.end():
            end = text.index(f"</{name}>", tag.end()) + len(f"</{name}>")
        elif re.fullmatch(r"\S ", text[max(start - 2, 0) : start]):
            continue
        else:
            end = len(text)
        kept.append(text[done:start])
        done = end
    return "\n".join([*kept, text[done:]])
