"""The hooks that a client runs when a conversation starts, at each prompt, and after each response (§5)."""
