"""`forget`: removing every copy of a fact or a text. It is the one command that edits history."""
