"""Every guess about language: word lists, grammar and patterns, mostly for English. Pure functions of text."""
