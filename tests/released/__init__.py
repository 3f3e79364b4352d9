"""What the released memlib does and has stored, recorded from it and held against this one.

These tests use only the public surface, so that they stay as they are when the code behind it moves.
"""
