"""`carry`: adding text that waits in state to a file outside the library."""
