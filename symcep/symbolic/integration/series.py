"""Sums over a run of integers, by recognising a discrete law's kernel in the logarithm."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from sympy import Add, Expr, S, exp, ff, oo, rf
from sympy.functions.combinatorial.numbers import stirling

from symcep.symbolic.algebra import coefficients, factored
from symcep.symbolic.display import exponential
from symcep.symbolic.integration.kernels import FactoredIntegrand, KernelIntegral
from symcep.symbolic.logform import collected, log_gamma, log_mass
from symcep.symbolic.nodes import BetaMass, GammaMass, LogDiffExp, LogGamma, LogMass, Mass


@dataclass(frozen=True)
class HypergeometricTerm:
    """exp(height)·ratio**x·Π Γ(start + slope·x)**times, where `gammas[start, slope]` is times."""

    height: Expr
    log_ratio: Expr
    ratio: Expr
    gammas: dict[tuple[Expr, Expr], Expr]

    @classmethod
    def of(cls, f: FactoredIntegrand) -> HypergeometricTerm | None:
        """The summand in this form, in which a linear factor y is Γ(y + 1)/Γ(y)."""
        line = coefficients(f.exponent, f.x, 1)
        others = Counter(f.others)
        for base, times in f.powers.items():
            others.update({LogGamma(base + 1): times, LogGamma(base): -times})
        gammas = {}
        for node, times in others.items():
            if times == 0:
                continue
            argument = coefficients(node.args[0], f.x, 1) if isinstance(node, LogGamma) else None
            if argument is None:
                return None
            gammas[argument[0], argument[1]] = S(times)
        if line is None:
            return None
        log_ratio = collected(line[1])
        # The back ends take a probability only through its logarithm.
        ratio = exponential(log_ratio).replace(
            lambda p: isinstance(p, Mass), lambda p: exp(LogMass(p))
        )
        return cls(line[0], log_ratio, f.facts.tidy(ratio), gammas)


def series(f: FactoredIntegrand) -> KernelIntegral | None:
    """ratio**x, divided by j! and times at most one more Γ, where j = x − origin."""
    term = HypergeometricTerm.of(f)
    if term is None:
        return None
    log_ratio, ratio = term.log_ratio, term.ratio
    gammas = {(times, slope): start for (start, slope), times in term.gammas.items()}
    if len(gammas) < len(term.gammas):
        return None
    if not gammas:
        return _geometric(f, term.height, log_ratio, ratio)
    if (-1, 1) not in gammas:
        return None
    origin = 1 - gammas.pop((-1, 1))
    height = term.height + origin * log_ratio
    first, last = f.lower - origin, f.upper - origin
    if not gammas:
        share = _share(f, first, last, oo, lambda j, *ends: GammaMass(j, *ends), ratio)
        kernel = _kernel("Poisson", height + ratio, (), share, origin, (ratio,))
        return _with_moments(kernel, lambda i: ratio**i)
    if set(gammas) == {(-1, -1)}:
        trials = gammas[-1, -1] - origin - 1
        total = height + trials * f.log(1 + ratio) - log_gamma(trials + 1)
        share = _share(
            f, first, last, trials, lambda j, *ends: BetaMass(j, trials - j + 1, *ends), ratio
        )
        chance = ratio / (1 + ratio)
        kernel = _kernel("binomial", total, (), share, origin, (trials, chance))
        return _with_moments(kernel, lambda i: ff(trials, i) * chance**i)
    if set(gammas) == {(1, 1)}:
        size, odds = gammas[1, 1] + origin, f.facts.tidy(ratio / (1 - ratio))
        total = height + log_gamma(size) - size * f.log(1 - ratio)
        share = _share(f, first, last, oo, lambda j, *ends: BetaMass(j, size, *ends), odds)
        needs = (size, 1 - ratio)
        kernel = _kernel("negative binomial", total, needs, share, origin, (size, ratio))
        return _with_moments(kernel, lambda i: rf(size, i) * odds**i)
    return None


def _with_moments(
    kernel: KernelIntegral | None, factorial_moment: Callable[[int], Expr]
) -> KernelIntegral | None:
    def moment(k: int) -> Expr:
        return Add(*(stirling(k, i) * factorial_moment(i) for i in range(k + 1)))

    return kernel and replace(kernel, moment=moment)


def _geometric(
    f: FactoredIntegrand, height: Expr, log_ratio: Expr, ratio: Expr
) -> KernelIntegral | None:
    count = f.upper - f.lower + 1
    if count is oo and (log_ratio == 0 or f.lower == -f.upper):
        return None
    if f.lower.is_infinite:
        total = height + f.upper * log_ratio - f.log(1 - 1 / ratio)
        return KernelIntegral("geometric", total, (1 - 1 / ratio,))
    if log_ratio == 0:
        return KernelIntegral("discrete uniform", height + f.log(count))
    total = height + f.lower * log_ratio - f.log(1 - ratio)
    share = S.Zero if count is oo else LogDiffExp(S.Zero, count * log_ratio)
    return _kernel("geometric", total, (1 - ratio,), share, f.lower, (S.One, ratio))


def _share(
    f: FactoredIntegrand, first: Expr, last: Expr, top: Expr, tail: Expr, at: Expr
) -> Expr | None:
    """log P(first ≤ J ≤ last) for a run that reaches an end. P(J ≥ j) is `tail(j, 0, at)`."""
    to_top = last is oo if top is oo else factored(last - top) == 0
    if first == 0 and to_top:
        return S.Zero
    # Where a run may turn out to be the whole range, a shape of its tail's law would be 0.
    if first == 0 and (top is oo or f.facts.is_positive(top - last)):
        return log_mass(tail(last + 1, at, oo))
    return log_mass(tail(first, S.Zero, at)) if to_top and f.facts.is_positive(first) else None


def _kernel(
    name: str,
    total: Expr,
    conditions: tuple[Expr, ...],
    share: Expr | None,
    origin: Expr,
    parameters: tuple[Expr, ...],
) -> KernelIntegral | None:
    if share is None:
        return None
    return KernelIntegral(name, total, conditions, share, origin, parameters=parameters)
