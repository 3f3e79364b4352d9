"""`forget`: removing every copy of a fact or a text. It is the one command that edits history.

What it reaches, in order, and where that is decided:

1. Notes that this machine has not yet delivered, and rescued text: the store's `revise_unsaved`.
2. Every file below the library's root, and core files wherever they are, both text and name. That includes the archive,
   episodes, manifests and files that memlib did not write: `sweep.py`, with `manifests.py` for a manifest's fields.
3. What this machine has derived, such as the search index: each folder's `on_forget` in `local/folders.py`, which
   `machine.py` carries out. Other machines do the same when they meet the tombstone.
4. Old revisions, caches, journals and temporary files: the store's `erase_traces`.
5. Notes that arrive later. The tombstone hides their text from every read, and the next pass redacts them.

It cannot reach git history, a cloud's trash, files that are not text, backups, other libraries or the assistants' own
transcripts. The result names those with their remedies: `report.py`.

`target.py` turns a key or a text into a tombstone, to which `spellings.py` adds the text's other spellings. `sieve.py`
passes over what cannot hold the text, and `view/` matches the tombstone against the rest. `notices.py` words the side
effects, and `run.py` takes the steps in turn.
"""
