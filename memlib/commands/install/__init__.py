"""`install`: setting assistants up to use the library, and taking that back."""
