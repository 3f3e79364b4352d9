"""Passes that a model or a person edits, `retire` among them. The editor proposes, and the audit decides."""
