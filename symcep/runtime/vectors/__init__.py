"""Models whose statistic has several components, and their laws of B. Start at `model`."""
