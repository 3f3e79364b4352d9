"""The text of a new library."""
