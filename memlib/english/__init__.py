"""The language heuristics: word lists, grammar and patterns, mostly for English. All are pure functions of text."""
