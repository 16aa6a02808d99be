"""The shape of B as a function of the statistic, from the sign of a slope or from a theorem."""

from symcep.symbolic.shape.proof import shape_of

__all__ = ["shape_of"]
