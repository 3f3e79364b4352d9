"""The hooks that a client runs when a conversation starts, at each prompt, after each response, and at the end."""
