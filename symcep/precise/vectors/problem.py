"""A request for values of a vector model, checked and ready to compute."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import inf
from typing import Any

from sympy import Expr

from symcep.precise.calculus import mpfr
from symcep.precise.compiler import nesting
from symcep.precise.inputs import Exact, Size, read_number, symbolic
from symcep.precise.law.interface import CDF1
from symcep.precise.law.rule import DecisionRule
from symcep.precise.precision import accuracy
from symcep.precise.problem import SETTINGS, read_ratio
from symcep.precise.quantities import QUANTITIES, Takes, known_quantity
from symcep.precise.results import Estimate, SettledValue
from symcep.precise.settle import Effort, check_digits, settle
from symcep.precise.vectors.inputs import checked_outcome, read_array, read_vector_design
from symcep.precise.vectors.lattice import LatticeLaw
from symcep.precise.vectors.nested import NestedLaw
from symcep.symbolic.vectors.record import VectorRecord

_POINTWISE = [prefix + name for name in ("m0", "m1", "b01") for prefix in ("", "log_")]
_TAILS = [f"{tail}{i}{end}" for tail in ("cdf", "sf") for i in "01" for end in ("", "_inverse")]
_OF_THE_LAW = [
    *"r a c u_star no_decision0 no_decision1 pvalue error_probability".split(),  # noqa: SIM905
    *_TAILS,
    *"psi psi_inverse psi_prime conditioning_statistic".split(),  # noqa: SIM905
]
_AT_ATOMS = ("r", "a", "c", "error_probability")
# The bits of a probability that tell which atom an equation picks.
_DECIDING_BITS = 44
# The bits that atoms have beyond those wanted, in closed form and as integrals.
_SPARE_BITS = (192, 64)


class VectorProblem:
    """`Problem`, for a statistic and design parameters that may be arrays."""

    def __init__(
        self,
        record: VectorRecord,
        requests: Sequence[tuple[str, object]],
        design: Mapping[str, object],
    ) -> None:
        self._record = record
        for name, at in requests:
            self._check(name, at)
        outcomes = {
            place: read_array("at", at)
            for place, (name, at) in enumerate(requests)
            if QUANTITIES[name].takes is Takes.STATISTIC
        }
        keywords = {parameter.keyword for parameter in record.parameters}
        weights = {k: v for k, v in design.items() if k in SETTINGS[:2] and k not in keywords}
        given = {name: value for name, value in design.items() if name not in weights}
        self.design = read_vector_design(record, given, next(iter(outcomes.values()), None))
        self.odds, self.loss_ratio = (read_ratio(name, weights) for name in SETTINGS[:2])
        self.requests = [
            (
                name,
                checked_outcome(self.design, outcomes[i]) if i in outcomes else _level(name, at),
            )
            for i, (name, at) in enumerate(requests)
        ]
        self._law: LatticeLaw | NestedLaw | None = None

    def _check(self, name: str, at: object) -> None:
        record, quantity = self._record, known_quantity(name)
        if name not in (*_POINTWISE, *_OF_THE_LAW):
            raise ValueError(
                f"{name} needs a statistic that is one number; {record.name} has "
                f"{', '.join(_POINTWISE + _OF_THE_LAW)}"
            )
        if record.discrete and quantity.continuous:
            raise ValueError(
                f"{name} needs a continuous statistic, and that of {record.name} is discrete; "
                "r, a, cdf0 and cdf1 describe its test"
            )
        if name in _OF_THE_LAW and not record.discrete and (record.has_atoms or not record.section):
            raise ValueError(
                f"the law of B is not exact for {record.name}, so {name} has no digits to settle; "
                "the generated module gives bounds"
            )
        if (at is None) != (quantity.takes is Takes.NOTHING):
            needs = (
                "takes no `at`" if at is not None else f"needs `at` (--at): {quantity.takes.value}"
            )
            raise ValueError(f"{name} {needs}")

    def formula(self, name: str) -> Expr:
        """The logarithm of B or of a marginal, by the name of either."""
        record = self._record
        return record.log_b01 if name.endswith("b01") else record.log_marginals[name.endswith("1")]

    @cached_property
    def effort(self) -> Effort:
        record, solves = self._record, any(name in _OF_THE_LAW for name, _ in self.requests)
        names = _POINTWISE if solves else [name for name, _ in self.requests]
        depth = max(nesting(self.formula(name)) for name in names)
        numbers = [x for elements in self.design.given.values() for x in elements.values()]
        size = Size.of([*numbers, *(x for _, at in self.requests for x in at)])
        nested = solves and not record.discrete
        height = max(size.height, Size.of([self.odds, self.loss_ratio]).height)
        return Effort(2 if nested else depth, size, height, nested)

    def check(self, digits: int) -> None:
        check_digits(digits, self.effort.nesting)

    def values(self, digits: int) -> list[SettledValue]:
        """Each quantity, with every digit settled."""
        return settle(lambda: [self._estimate(*x) for x in self.requests], digits, self.effort)

    def _estimate(self, name: str, at: tuple[Exact, ...]) -> Estimate:
        if name in _POINTWISE:
            found = self.design.at(at).exponential(self.formula(name))
            return Estimate.of(0 if found.exact == 1 else found.log) if "log" in name else found
        law, rule = self.law, self.rule
        if name in ("pvalue", "error_probability"):
            return rule.pvalue(at) if name == "pvalue" else rule.error_probability(at)
        if name == "psi_prime" and isinstance(law, NestedLaw):
            return law.psi_prime(law.level(*at), rule.partner(law.level(*at), CDF1))
        return QUANTITIES[name].compute(self, *at)

    @property
    def law(self) -> LatticeLaw | NestedLaw:
        """The law of B, which attempts share for as long as it has the bits that they need."""
        spare = _SPARE_BITS[self.effort.nesting > 0] + 2 * self.effort.height
        if self._record.section:
            self._law = self._law or NestedLaw(self.design, self._record.section)
            return self._law
        # The values of B that r, a and the like take do not move with the far tails.
        summed = any(name not in (*_POINTWISE, *_AT_ATOMS) for name, _ in self.requests)
        omitted = mpfr.power_of_two(-max(accuracy() * summed, _DECIDING_BITS))
        law = self._law if isinstance(self._law, LatticeLaw) else None
        if not law or law.bits <= accuracy() + spare // 2 or law.omitted > omitted:
            self._law = law = LatticeLaw(self.design, accuracy() + spare, omitted)
        return law

    @property
    def rule(self) -> DecisionRule[Any, tuple[Exact, ...]]:
        kappa = read_number("the threshold", symbolic(self.odds) * symbolic(self.loss_ratio))
        return DecisionRule(self.law, self.odds, kappa)


def _level(name: str, at: object) -> tuple[Exact, ...]:
    """The value of B, or the probability, that a quantity is taken at; if it takes either."""
    takes = QUANTITIES[name].takes
    if takes is Takes.NOTHING:
        return ()
    point, most = read_number("at", at), 1 if takes is Takes.PROBABILITY else inf
    if not 0 <= point <= most:
        raise ValueError(f"{name} needs `at` to be {takes.value}, from 0 to {most}; got {at!s:.40}")
    return (point,)
