"""A generated formula as a fast, accurate function of arrays. Start at `kernel`."""
