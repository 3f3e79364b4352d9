"""`distill`: turning conversations into facts and episodes."""
