"""`search` and `recall`: a keyword index outside the library, brought up to date before every use."""
