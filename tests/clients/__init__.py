"""Runs memlib with real Claude Code, Codex and Gemini CLI against a scripted model: `python -m tests.clients`."""
