"""Forms of a formula that keep their digits in floating point, and the nodes that they hold."""

from symcep.emit.numpy.stable import nodes
from symcep.emit.numpy.stable.nodes import ExactInnerFormula, InnerFormula, Substituted
from symcep.emit.numpy.stable.ranges import has_narrow_features
from symcep.emit.numpy.stable.rewriting import stable, with_marginal_scale
from symcep.emit.numpy.stable.slopes import slope_of

__all__ = [
    "ExactInnerFormula",
    "InnerFormula",
    "Substituted",
    "has_narrow_features",
    "nodes",
    "slope_of",
    "stable",
    "with_marginal_scale",
]
