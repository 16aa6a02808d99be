"""A result in words, pictures and reports."""
