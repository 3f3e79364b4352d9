"""Looking after a library: moving house, checking it, and taking a pass back."""
