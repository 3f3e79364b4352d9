"""Finding lines: a keyword index outside the library, which is brought up to date before every search."""
