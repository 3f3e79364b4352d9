"""`search` and `recall`: a keyword index outside the library, brought up to date before every use.

A search runs in `searcher`. `update` cuts changed files into `passages` for the `database`. `query` looks up the words,
`ranking` scores the lines, `currency` says which of them hold, with the `verdicts` that the index keeps, and `recency`
orders those about one thing. `recall` picks the few lines that bear on a prompt, by their `relevance`, for a `block`.
"""
