"""The English names that tell what their bearer is: a speaker in a transcript, or a file of notes.

Sets of words are lower case.
"""

import re

from memlib.english.words import MONTHS, WEEKDAYS, word_set
from memlib.format.patterns import pattern

USER_NAMES = word_set("user human me you")
ASSISTANT_NAMES = word_set("assistant ai bot model agent claude chatgpt gpt codex gemini copilot cursor")
SYSTEM_NAMES = word_set("system developer tool function hook summary")
"""The labels of text that neither the user nor the assistant said."""

GENERIC_FILE_NAMES = ("memory", "memories", "readme", "index", "notes", "shared", "semantic", "")
"""The names of files and folders that do not say what their notes are about."""
SUBJECT_BY_FILE_NAME = {
    "user": "Identity",
    "profile": "Identity",
    "soul": "Operating Doctrine",
    "preferences": "Standing Positions",
}
"""The file names that mean one of a library's standing subjects."""
INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")
"""The files that a coding assistant reads at every start."""
ASSISTANT_FILES = ("IDENTITY.md", "SOUL.md")
"""The files in which OpenClaw's assistant describes itself."""
JOURNAL_FOLDER = pattern(
    r"^\W*\d+\W*$|(?:19|20)\d\d|^\d\d\W+(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"|(?<![a-z])(?:dail|week|month|journal|diar|log|memor|episod|live|archiv|periodic|note|calendar)",
    re.IGNORECASE,
)
"""Is found in the name of a folder of dated notes that does not say what they are about."""
TEMPLATE_NAME = pattern(r"[\W\d_]*(?:templates?|templater)\W*|.*[ _.-]template", re.IGNORECASE)
TITLE_WORDS = word_set("long term memory index md about your human notes")
"""The words of a title that only says what kind of file it heads."""
DAY_WORDS = frozenset([*MONTHS, *WEEKDAYS, "daily", "log", "note"])
"""The words of a title that only names a day."""
