"""Integrals and sums of positive functions over regions, in closed form where a rule fits."""

from symcep.symbolic import kernels

__all__ = ["kernels"]
