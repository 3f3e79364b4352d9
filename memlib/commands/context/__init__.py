"""`context`: what an assistant reads at the start of a conversation."""
