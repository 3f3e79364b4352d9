"""`search` and `recall`: a keyword index outside the library, brought up to date before every use.

A search runs in `searcher`. `update` cuts changed files into `passages` for the `database`, `ranking` scores the
lines, and `currency` marks those that no longer hold. `recall` picks the few that bear on a prompt.
"""
