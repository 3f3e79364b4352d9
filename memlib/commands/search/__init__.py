"""`search` and `recall`: a keyword index outside the library, brought up to date before every use.

A search runs in `searcher`. `update` cuts changed files into `passages` for the `database`, `ranking` scores the
lines, and `currency` says which of them hold, with the `verdicts` that the index keeps. `recall`
picks the few that bear on a prompt.
"""
