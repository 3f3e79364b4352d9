"""`schedule`: absorbing regularly, by the scheduler that the machine already has."""
