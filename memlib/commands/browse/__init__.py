"""The commands that show a library's files, contents and past passes as they are."""
