"""A deterministic simulator: the real filing and absorbing code under seeded schedules of faults.

`python -m tests.simulator --help` tells how to run many schedules, and how to replay one.
"""
