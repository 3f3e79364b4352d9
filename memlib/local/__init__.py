"""This machine: its operating system, and the data that memlib keeps on it outside any library."""
