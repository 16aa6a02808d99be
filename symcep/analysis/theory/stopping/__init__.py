"""Sequential tests. Start at `design`, whose stopped law comes from `continuous` or `lattice`."""
