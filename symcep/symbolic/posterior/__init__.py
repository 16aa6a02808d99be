"""The law of the tested parameter under H1, given the statistic."""

from symcep.symbolic.posterior.law import Derived, posterior_of

__all__ = ["Derived", "posterior_of"]
