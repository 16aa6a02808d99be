"""Integrals and sums that vouch for their own accuracy. Start at `quadrature`."""
