"""A pass: lease, snapshot, plan, audit, commit."""
