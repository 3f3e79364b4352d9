"""Finding a library's files in a store: its root, its core files, its waiting notes and its archive."""
