"""What the text means: routing, current state and current facts. Pure functions, shared by passes and reads."""
