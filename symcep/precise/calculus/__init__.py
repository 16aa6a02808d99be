"""Integrals, sums, roots and tail probabilities, at the precision in force."""
