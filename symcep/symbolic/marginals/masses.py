"""Each declared density must have mass 1. Showing so also completes the design's domain."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from sympy import Add, Expr, Mul, Rational, S, Symbol, floor

from symcep.errors import ModelError
from symcep.symbolic.algebra import factored, substituted, symbols_of
from symcep.symbolic.asymptotics import tail_power
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.declaration.laws import Density
from symcep.symbolic.display import exponential
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.cells import log_total
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.terms import Term, reduced, sharp_terms
from symcep.symbolic.logform import split
from symcep.symbolic.marginals.branches import Branch, law_terms
from symcep.symbolic.marginals.evaluator import RoughEvaluator
from symcep.symbolic.nodes import LogAddExp, LogIntegral
from symcep.symbolic.record import DesignParameter, Variable

_TOLERANCE, _ROUGH_TOLERANCE = 1e-9, 1e-2

Designs = Sequence[tuple[Rational, ...]]


@dataclass(frozen=True)
class Doubt:
    """A log mass that did not reduce to 0, and the ranges of the random variables that it holds."""

    symbol: Symbol
    log_mass: Expr
    free: tuple[Variable, ...]
    is_prior: bool


def doubts(hypotheses: Sequence[Sequence[Branch]], domain: DesignDomain) -> list[Doubt]:
    """Integrate each law, narrow the domain to where that converges, and list what is unproved."""
    found, seen = [], set()
    for side, role in zip(hypotheses, ("null", "alternative"), strict=True):
        total = factored(Add(*(Mul(*(share for share, _ in branch.picks)) for branch in side)))
        if total != 1:
            raise ModelError(f"the mixture weights in `{role}` have mass {total}, not 1")
        for branch in side:
            for i, law in enumerate(branch.laws):
                if law not in seen and (log_mass := _log_mass(law, branch, domain)) != 0:
                    before = tuple(other.variable for other in branch.laws[:i])
                    found.append(Doubt(law.symbol, log_mass, before, law in branch.priors))
                seen.add(law)
    return found


def _log_mass(law: Density, branch: Branch, domain: DesignDomain) -> Expr:
    region = branch.region(law, domain.facts)
    terms = sharp_terms(law_terms(law, branch.box(law.symbol), region), region)
    done = reduced(terms, region, hopeful=True)
    for use in (use for term in done for use in term.uses):
        for condition in use.kernel.conditions:
            if condition.free_symbols <= set(region.order):
                domain.require_on(condition, region, law.symbol)
    region = domain.within(region)
    logs, rest = split(log_total(bound(done, region), region))
    total = Add(*(factored(times) * node for node, times in logs.items()), factored(rest))
    return S.Zero if total.is_number and exponential(total) == 1 else total


def check_numerically(
    unproved: Sequence[Doubt], listed: Sequence[DesignParameter], designs: Designs
) -> None:
    """Refuse the model unless each mass is 1 at each design."""
    evaluator = RoughEvaluator()
    for doubt, design in product(unproved, designs):
        at = _point(listed, design, doubt.free)
        at = {
            s: value
            for s in symbols_of(doubt.log_mass)
            for x, value in at.items()
            if x.name == s.name
        }
        if any(_diverges(node.xreplace(at)) for node in split(doubt.log_mass)[0]):
            kind = "prior on" if doubt.is_prior else "density of"
            raise ModelError(
                f"the {kind} {doubt.symbol} is improper: its mass is infinite, so the Bayes "
                "factor would be arbitrary. Use a proper law"
            )
        log_mass = evaluator.value(doubt.log_mass, at)
        if not abs(log_mass) < _TOLERANCE and not _is_quadrature_error(log_mass, doubt, at):
            place = ", ".join(f"{symbol} = {value}" for symbol, value in at.items())
            mass = evaluator.mp.nstr(evaluator.mp.exp(log_mass), 10)
            raise ModelError(
                f"the density of {doubt.symbol} has mass {mass}, not 1{place and ' at ' + place}; "
                "check its normalising constant and its support"
            )


def _is_quadrature_error(log_mass: Any, doubt: Doubt, at: dict[Symbol, Rational]) -> bool:
    """Whether a small miss moves with the precision, as at a singular end or in a wavy tail."""
    if not abs(log_mass) < _ROUGH_TOLERANCE:
        return False
    finer = RoughEvaluator(digits=35, degree=7).value(doubt.log_mass, at)
    return bool(abs(finer) < min(_ROUGH_TOLERANCE, 10 * abs(finer - log_mass)))


def _diverges(node: Expr) -> bool:
    """Whether this is the logarithm of an integral or a sum that is seen to be infinite."""
    if isinstance(node, LogAddExp):
        return any(_diverges(part) for term in node.args for part in split(term)[0])
    if not isinstance(node, LogIntegral):
        return False
    over = Variable(node.variable, node.lower, node.upper)
    sides = (
        s for s, end in ((-1, over.lower), (1, over.upper)) if end.is_infinite or not node.discrete
    )
    powers = (tail_power(Term((node.log_weight,)), over, side, Facts()) for side in sides)
    return any(power is not None and power >= -1 for power in powers)


def _point(
    listed: Sequence[DesignParameter], design: tuple[Rational, ...], free: Sequence[Variable]
) -> dict[Symbol, Rational]:
    """A design, with a value for each of the free variables."""
    at = dict(zip((p.symbol for p in listed), design, strict=True))
    for v in free:
        at[v.symbol] = _inside(substituted(v, at))
    return at


def _inside(v: Variable) -> Rational:
    """An unremarkable point of a range whose limits are numbers."""
    if v.lower.is_infinite or v.upper.is_infinite:
        step = S(2) if v.discrete else Rational(7, 10)
        point = (
            v.lower + step if v.lower.is_finite else v.upper - step if v.upper.is_finite else step
        )
    else:
        point = v.lower + (v.upper - v.lower) * Rational(3, 8)
    return floor(point) if v.discrete else Rational(str(point.evalf(12)))
