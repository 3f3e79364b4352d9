"""The one reading of a library: its stored and waiting text combined, with what is current."""
