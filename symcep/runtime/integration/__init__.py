"""Integrals and sums that estimate their own error. Start at `quadrature`."""
