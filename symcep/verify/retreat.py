"""What a model may give up, so that a check that fails there does not cost it the test."""

from collections.abc import Mapping
from dataclasses import replace
from math import log, sqrt

from sympy import Ge, Le, Rational, Symbol

from symcep.symbolic.declaration.design import examples
from symcep.symbolic.record import ScalarRecord, Topic
from symcep.symbolic.vectors.record import AnyRecord

# The factor by which a parameter must differ from the example's value to be far from it.
_FAR = 10


def without_posterior(record: AnyRecord) -> AnyRecord | None:
    """The same test, of which the posterior is refused; None if it has none to lose."""
    if not isinstance(record, ScalarRecord) or not (record.effect and record.effect.posterior):
        return None
    steps = tuple(step for step in record.steps if step.topic is not Topic.POSTERIOR)
    return replace(record, effect=replace(record.effect, posterior=None), steps=steps)


def without_far_design(record: AnyRecord, design: Mapping[Symbol, float]) -> AnyRecord | None:
    """The same test on a domain that ends halfway from its example to a design, if that is far.

    The bound is on the parameter that differs most. New designs inside it replace the old ones.
    """
    if not isinstance(record, ScalarRecord):
        return None
    example = dict(zip((p.symbol for p in record.parameters), record.examples[0], strict=True))
    ratios = {x: design[x] / float(own) for x, own in example.items() if own * design[x] > 0}
    x = max(ratios, key=lambda symbol: abs(log(ratios[symbol])), default=None)
    if x is None or abs(log(ratios[x])) < log(_FAR):
        return None
    edge = Rational(f"{float(example[x]) * sqrt(ratios[x]):.1g}")
    conditions = (*record.conditions, (Le if edge > example[x] else Ge)(x, edge, evaluate=False))
    designs = examples(record.parameters, conditions, example)
    return replace(record, conditions=conditions, examples=designs)
