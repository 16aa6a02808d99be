"""The law of B for one statistic, from the pieces on which B is monotone. Start at `cuts`."""
