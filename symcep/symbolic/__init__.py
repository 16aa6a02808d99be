"""Model to record: all of the mathematics, done once."""
