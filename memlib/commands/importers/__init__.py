"""`import`: bringing in the memory and the conversations that other tools have kept."""
