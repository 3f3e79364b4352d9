"""Bytes to frozen values and back. No I/O and no clock."""
