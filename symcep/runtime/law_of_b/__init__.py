"""From the shape of B to its level sets, its two laws and the test. Start at `levels`."""
