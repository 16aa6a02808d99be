"""The law of B as one interface, and the test on top of it. Start at `interface`."""
