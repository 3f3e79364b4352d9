"""The frame of everything that edits core files: lease, plan, audit, commit."""
