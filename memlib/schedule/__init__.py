"""Absorbing on a cadence (§6), by the scheduler that the machine already has."""
