"""The formats of a library's files: parsers and writers that work on bytes and text, with no I/O and no clock."""
