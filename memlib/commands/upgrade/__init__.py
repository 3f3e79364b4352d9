"""`upgrade`: bringing a library that was kept by hand up to date."""
