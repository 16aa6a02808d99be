"""Each declared density must have mass 1. Showing so also completes the design's domain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from sympy import Add, Expr, Mul, Rational, S, Symbol, floor

from symcep.errors import ModelError
from symcep.symbolic.algebra import factored, symbols_of
from symcep.symbolic.cells import log_total
from symcep.symbolic.domain import Domain
from symcep.symbolic.joint import Branch, law_terms, sharp_terms
from symcep.symbolic.laws import Density, substituted
from symcep.symbolic.logform import split
from symcep.symbolic.nodes import Bound
from symcep.symbolic.probe import Probe
from symcep.symbolic.record import Record, Variable
from symcep.symbolic.terms import bound, reduced

_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Doubt:
    """A log mass that did not reduce to 0, and the ranges of the random variables that it holds."""

    symbol: Symbol
    log_mass: Expr
    free: tuple[Variable, ...]
    is_prior: bool


def doubts(found: Sequence[Branch], domain: Domain) -> Iterator[Doubt]:
    """Integrate each law, narrow the domain to where that converges, and yield what is unproved."""
    seen: set[Density] = set()
    for branch in found:
        for i, law in enumerate(branch.laws):
            if law not in seen:
                seen.add(law)
                log_mass = _log_mass(law, branch, domain)
                if log_mass != 0:
                    before = tuple(other.variable for other in branch.laws[:i])
                    yield Doubt(law.symbol, log_mass, before, law in branch.priors)


def _log_mass(law: Density, branch: Branch, domain: Domain) -> Expr:
    region = branch.region(law, domain.facts)
    terms = sharp_terms(law_terms(law, branch.box(law.symbol), region), region)
    done = reduced(terms, region, hopeful=True)
    for use in (use for term in done for use in term.uses):
        for condition in use.kernel.conditions:
            if condition.free_symbols <= set(region.order):
                domain.require_on(condition, region, law.symbol)
    region = domain.within(region)
    logs, rest = split(log_total(bound(done, region), region))
    return Add(*(factored(times) * node for node, times in logs.items()), factored(rest))


def settle(unproved: Sequence[Doubt], designs: Sequence[dict[Symbol, Rational]]) -> None:
    """Refuse the model unless each mass is 1 at each design."""
    probe = Probe()
    for doubt, design in product(unproved, designs):
        at = dict(design)
        for v in doubt.free:
            at[v.symbol] = point_in(substituted(v, at))
        at = {
            s: value
            for s in symbols_of(doubt.log_mass)
            for x, value in at.items()
            if x.name == s.name
        }
        log_mass = probe.value(doubt.log_mass, at)
        if log_mass == probe.mp.inf:
            kind = "prior on" if doubt.is_prior else "density of"
            raise ModelError(
                f"the {kind} {doubt.symbol} is improper: its mass is infinite, so the Bayes "
                "factor would be arbitrary. Use a proper law"
            )
        if not abs(log_mass) < _TOLERANCE:
            place = ", ".join(f"{symbol} = {value}" for symbol, value in at.items())
            mass = probe.mp.nstr(probe.mp.exp(log_mass), 10)
            raise ModelError(
                f"the density of {doubt.symbol} has mass {mass}, not 1{place and ' at ' + place}; "
                "check its normalising constant and its support"
            )


def check_distinct(record: Record) -> None:
    """Refuse hypotheses that are the same law written in two ways."""
    if record.log_b01.has(Bound) and record.null.averaged and record.alternative.averaged:
        probe = Probe()
        for example in record.examples:
            at = dict(zip((p.symbol for p in record.parameters), example, strict=True))
            at[record.statistic.symbol] = point_in(substituted(record.statistic, at))
            if not abs(probe.value(record.log_b01, at)) < _TOLERANCE:
                return
        raise identical(record.statistic.symbol)


def identical(statistic: Symbol) -> ModelError:
    """The refusal of two hypotheses that no data can tell apart."""
    return ModelError(
        f"the hypotheses are identical: both give {statistic} the same law, so B is always 1. "
        "Change `null` or `alternative`"
    )


def check_weights(found: Sequence[Branch], role: str) -> None:
    """Refuse a hypothesis whose mixture weights do not add up to 1."""
    total = Add(*(Mul(*(share for share, _ in branch.picks)) for branch in found))
    if factored(total - 1) != 0:
        raise ModelError(f"the mixture weights in `{role}` have mass {factored(total)}, not 1")


def point_in(v: Variable) -> Rational:
    """An unremarkable point of a range whose limits are numbers."""
    if v.lower.is_infinite or v.upper.is_infinite:
        step = S(2) if v.discrete else Rational(7, 10)
        point = (
            v.lower + step if v.lower.is_finite else v.upper - step if v.upper.is_finite else step
        )
    else:
        point = v.lower + (v.upper - v.lower) * Rational(3, 8)
    return floor(point) if v.discrete else Rational(str(point.evalf(12)))
