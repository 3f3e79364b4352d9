"""`absorb`: planning the pass that merges the waiting addenda into the core files."""
