"""The quantities of a model with a vector statistic, to any precision; start at `problem`."""
