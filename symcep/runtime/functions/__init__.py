"""Extended numbers, and special functions on the log scale for them and for doubles."""
