"""`split` and `alias`: giving a subject its own file, and joining two names of one subject."""
