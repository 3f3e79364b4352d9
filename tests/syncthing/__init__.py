"""A library in three real Syncthing replicas. `python -m tests.syncthing --help` tells how to run it."""
