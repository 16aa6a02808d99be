"""Sequential tests. Start at `design`, which takes the stopped law from `lattice` or `spread`."""
