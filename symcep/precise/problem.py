"""A request for values: a record, a design and some quantities, checked and ready to compute."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import mpmath

from symcep.precise.arithmetic import INF, Interval, is_finite
from symcep.precise.compiler import nesting
from symcep.precise.inputs import (
    Exact,
    Size,
    brief,
    is_integer,
    numeric,
    read_design,
    read_number,
    require,
)
from symcep.precise.law.regions import PreciseTest
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.precision import Attempt, UnsettledError, current_attempt, running
from symcep.precise.quantities import QUANTITIES, Takes, find_quantity
from symcep.precise.results import Estimate, SettledValue
from symcep.precise.settle import Effort, check_digits, settle
from symcep.symbolic.record import ScalarRecord

# Settings that may stand beside the design parameters.
SETTINGS = ("prior_odds10", "loss_ratio", "effect", "probability")
_MEANINGS = {"effect": "the value of the tested parameter", "probability": "from 0 to 1"}


Computation = Callable[[PreciseTest], Sequence[Estimate]]


class SharedWork:
    """The roots and integrals that estimates for one record have found, by design."""

    def __init__(self) -> None:
        self.laws: dict[Hashable, StatisticLaws] = {}
        self.tests: dict[Hashable, PreciseTest] = {}
        self.interpolants: dict[Hashable, object] = {}


class Problem:
    """Quantities at one design. Creating it checks every input and computes nothing.

    Args:
        requests: Pairs of a quantity's name and the point to take it at, or None.
    """

    def __init__(
        self,
        record: ScalarRecord,
        requests: Sequence[tuple[str, object]],
        design: Mapping[str, object],
    ) -> None:
        quantities = [find_quantity(name, record) for name, _ in requests]
        keywords = {parameter.keyword for parameter in record.parameters}
        settings = {k: v for k, v in design.items() if k in SETTINGS and k not in keywords}
        values = read_design(record, {k: v for k, v in design.items() if k not in settings})
        names = [name for name, _ in requests]
        given = _read_settings(settings, names)
        # A computation of the caller's own may need the law at the effect.
        at_effect = not names or any(quantity.at_effect for quantity in quantities)
        effect = given.get("effect") if at_effect else None
        if effect is not None:
            _check_effect(record, values, effect)
        self.laws = StatisticLaws(record, values, effect)
        self.odds, self.loss_ratio = (read_ratio(name, settings) for name in SETTINGS[:2])
        self.requests = [
            (
                quantity,
                (
                    *self._read_point(name, at),
                    *([given[quantity.setting]] if quantity.setting else []),
                ),
            )
            for quantity, (name, at) in zip(quantities, requests, strict=True)
        ]

    def _read_point(self, name: str, at: object) -> tuple[Exact, ...]:
        takes = QUANTITIES[name].takes
        if takes is Takes.NOTHING:
            if at is not None:
                raise ValueError(f"{name} depends on the design alone, so it takes no `at`")
            return ()
        if at is None:
            raise ValueError(f"{name} needs `at` (--at): {takes.value}")
        point = read_number("at", at)
        with running(Attempt(128, Size.of([point, *self.laws.design]).guard(0))):
            x, kind = numeric(point), takes.value
            limits: Interval = 0, 1 if takes is Takes.PROBABILITY else INF
            allowed = True
            if takes is Takes.STATISTIC:
                limits = PreciseTest(self.laws, 1, 1).support()
                allowed = is_integer(point) if self.laws.discrete else is_finite(x)
                kind = f"a {'whole' if self.laws.discrete else 'finite'} value of the statistic"
            if not (allowed and limits[0] <= x <= limits[1]):
                span = f"from {brief(limits[0])} to {brief(limits[1])}"
                raise ValueError(f"{name} needs `at` to be {kind}, {span}; got {at!s:.40}")
        return (point,)

    @property
    def effort(self) -> Effort:
        own = [quantity.formula for quantity, _ in self.requests]
        solves = not own or None in own
        formulas = [formula(self.laws) for formula in own if formula is not None]
        if solves:
            formulas.append(self.laws.record.log_b01)
            formulas += [f for law in self.laws.marginals for f in (law.log_cdf, law.log_sf)]
        points = [(quantity.takes, x) for quantity, at in self.requests for x in at]
        entering = [*self.laws.design, *(x for takes, x in points if takes is Takes.STATISTIC)]
        everything = [*entering, self.odds, self.loss_ratio, *(x for _, x in points)]
        return Effort(
            max(map(nesting, formulas)),
            Size.of(entering),
            Size.of(everything).height,
            solves and not self.laws.discrete,
        )

    def check(self, digits: int) -> None:
        check_digits(digits, self.effort.nesting)

    def values(self, digits: int, compute: Computation | None = None) -> list[SettledValue]:
        """Each quantity, or the results of another computation, with every digit settled."""
        work = compute or self._requested
        return settle(
            lambda: work(PreciseTest(self.laws, self.odds, self.loss_ratio)), digits, self.effort
        )

    def estimates(
        self, bits: int, shared: SharedWork, guess: object, compute: Computation | None = None
    ) -> list[mpmath.mpf]:
        """The same from one attempt, so with no bound on the error. Raises `PrecisionLost`.

        A search for a value of B starts at `guess`, unless that is None.
        """
        laws = shared.laws.setdefault(self.laws.design, self.laws)
        laws.guess = None if guess is None else numeric(read_number("the guess", guess))
        weights = self.odds, self.loss_ratio
        test = shared.tests.setdefault((laws, *weights), PreciseTest(laws, *weights))
        with running(Attempt(bits, Size(laws.size.scale, 0).guard(bits), shared.interpolants)):
            return [x.number(2 * bits) for x in (compute or self._requested)(test)]

    def _requested(self, test: PreciseTest) -> list[Estimate]:
        found = []
        for quantity, at in self.requests:
            current_attempt().out_of_range = False
            found.append(estimate := quantity.compute(test, *at))
            lost = (
                current_attempt().out_of_range
                and estimate.exact is None
                and not is_finite(estimate.log)
            )
            if lost and quantity.formula:
                raise UnsettledError("a term of this value is beyond 10^300,000,000")
        return found


def read_ratio(name: str, settings: Mapping[str, object]) -> Exact:
    given = read_number(name, settings.get(name, 1))
    if not (given > 0 and given != INF):
        raise ValueError(f"{name} must be positive and finite, not {settings[name]}")
    return given


def _read_settings(settings: Mapping[str, object], names: Sequence[str]) -> dict[str, Exact]:
    """The effect and the probability, each of which must be given just where it is needed."""
    given = {}
    for setting, meaning in _MEANINGS.items():
        takers = [
            name
            for name, quantity in QUANTITIES.items()
            if setting == ("effect" if quantity.at_effect else quantity.setting)
        ]
        needing = [name for name in names if name in takers]
        if setting in settings and names and not needing:
            raise ValueError(f"{setting}= is only for {', '.join(takers)}")
        if needing and setting not in settings:
            raise ValueError(f"{needing[0]} needs {setting}=VALUE, {meaning}")
        if setting in settings:
            given[setting] = read_number(setting, settings[setting])
    if abs(given.get("effect", 0)) == INF:
        raise ValueError("effect must be finite")
    if not 0 <= given.get("probability", 0) <= 1:
        raise ValueError(f"probability must be from 0 to 1, not {settings['probability']}")
    return given


def _check_effect(record: ScalarRecord, design: Sequence[Exact], effect: Exact) -> None:
    if record.effect is None:
        raise ValueError(f"{record.name} does not test one parameter, so it has no effect")
    symbols = [
        *(parameter.symbol for parameter in record.parameters),
        record.effect.variable.symbol,
    ]
    require(record, record.effect.conditions, dict(zip(symbols, [*design, effect], strict=True)))
