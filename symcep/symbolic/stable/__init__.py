"""Forms of a formula that keep their digits in floating point, and the nodes that they hold."""

from symcep.symbolic.stable import nodes
from symcep.symbolic.stable.nodes import Applied, Offset
from symcep.symbolic.stable.ranges import may_have_spikes
from symcep.symbolic.stable.rewriting import stable

__all__ = ["Applied", "Offset", "may_have_spikes", "nodes", "stable"]
