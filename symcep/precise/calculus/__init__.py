"""Integrals and sums of compiled integrands, in MPFR numbers at the precision in force."""
