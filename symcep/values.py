"""Exact values, with the generated module's help on a lattice that is too large for `precise`."""

import math
from collections.abc import Mapping, Sequence

from sympy import Basic, Tuple

from symcep.precise import SettledValue, VectorProblem, problem_of
from symcep.precise.vectors.trellis import TooManyOutcomes
from symcep.symbolic.vectors.record import AnyRecord


def settled_values(
    record: AnyRecord,
    requests: Sequence[tuple[str, object]],
    design: Mapping[str, object],
    digits: int,
) -> list[SettledValue]:
    """Some quantities at one design. Each request is a name, and the point to take it at."""
    problem = problem_of(record, requests, design)
    try:
        return problem.values(digits)
    except TooManyOutcomes:
        assert isinstance(problem, VectorProblem)
        outcomes = _critical_outcomes(problem, {name for name, _ in requests} & {"r", "a"})
        if not outcomes:
            raise
    pointwise = [
        ("b01", outcomes[name]) if name in outcomes else (name, at) for name, at in requests
    ]
    return problem_of(record, pointwise, design).values(digits)


def _critical_outcomes(problem: VectorProblem, names: set[str]) -> dict[str, object]:
    """Outcomes at which B is r or a. Doubles pick them out, wherever the module's law is exact."""
    from symcep.emit.module import load_module

    if not names:
        return {}
    record = problem.design.record
    module = load_module(record)
    pairs = zip(record.parameters, problem.design.as_example(), strict=True)
    keywords = {parameter.name for parameter in module.INFO.parameters}
    design = {p.keyword: _floats(value) for p, value in pairs if p.keyword in keywords}
    odds, loss_ratio = float(problem.odds), float(problem.loss_ratio)
    critical = module.critical(prior_odds10=odds, loss_ratio=loss_ratio, **design)
    levels = {name: getattr(critical, name) for name in names}
    if critical.bounded or not all(0 < b < math.inf for b in levels.values()):
        return {}
    return {name: module.outcome_at(b, **design) for name, b in levels.items()}


def _floats(value: Basic) -> object:
    return list(map(_floats, value)) if isinstance(value, Tuple) else float(value)
