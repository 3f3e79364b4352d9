"""Durable memory for AI assistants, as plain Markdown files."""
