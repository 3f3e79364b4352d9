"""`doctor`: checking a library, and making the repairs that lose nothing."""
