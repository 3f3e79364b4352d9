"""The English names that tell what their bearer is: a speaker in a transcript, or a file of notes.

All are lower case.
"""

from memlib.english.words import word_set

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
