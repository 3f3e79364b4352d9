"""Reading a library: the context, its status, and its files."""
