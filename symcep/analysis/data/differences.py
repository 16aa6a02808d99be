"""The law of X − Y for independent beta variables, whole or cut to its positive side."""

from collections.abc import Callable, Sequence
from functools import partial

from symcep.analysis.data.checks import quietly
from symcep.runtime import (
    Arithmetic,
    Batch,
    Kernel,
    Law,
    Posterior,
    PosteriorLaw,
    Real,
    Staged,
    StagedTerms,
    Work,
)
from symcep.runtime.posterior import STATISTIC


@quietly
def beta_difference(shapes: Sequence[Batch], positive: bool, estimate: Batch) -> Posterior:
    """Return the law, from X's two shapes and then Y's. It is NaN where `estimate` is."""
    values = {STATISTIC: estimate} | dict(zip(("a1", "b1", "a2", "b2"), shapes, strict=True))
    remake = beta_difference, (shapes, positive, estimate)
    return Posterior(_POSITIVE if positive else _WHOLE, values, remake)


def _convolution(
    of_x: Callable[[Arithmetic, Real, Real, Real, Real], Real],
    xp: Arithmetic,
    d: Real,
    *shapes: Real,
) -> Real:
    """log ∫ g(y + d)·f(y) dy, where f is Y's density, and `of_x` gives log g from x and 1 − x."""

    def weight(xp: Arithmetic, d: Real, a1: Real, b1: Real, a2: Real, b2: Real) -> StagedTerms:
        plus, minus, width = xp.maximum(d, 0.0), xp.maximum(-d, 0.0), 1 - xp.abs(d)

        def terms(u: Real) -> list[Real]:
            # The distances to the two ends of the range in which both x and y are possible.
            left, right = width / (1 + xp.exp(-u)), width / (1 + xp.exp(u))
            return [
                of_x(xp, plus + left, minus + right, a1, b1),
                _log_beta_density(xp, minus + left, plus + right, a2, b2),
                xp.log(left) + xp.log(right / width),
            ]

        return terms

    a1, b1, a2, b2 = shapes
    plus, minus = xp.maximum(d, 0.0), xp.maximum(-d, 0.0)
    means = [
        xp.log((a1 / (a1 + b1) - plus) / (b1 / (a1 + b1) - minus)),
        xp.log((a2 / (a2 + b2) - minus) / (b2 / (a2 + b2) - plus)),
    ]
    return xp.log_integral(weight, [d, *shapes], means, where=xp.abs(d) < 1, spiky=True)


def _log_beta_density(xp: Arithmetic, x: Real, rest: Real, a: Real, b: Real) -> Real:
    return xp.beta.log_density(x / rest, a, b) - 2 * xp.log(rest)


def _log_beta_sf(xp: Arithmetic, x: Real, rest: Real, a: Real, b: Real) -> Real:
    return xp.beta.log_tail(1, x / rest, a, b)


def _log_density(xp: Arithmetic, _: Real, *shapes: Real) -> Staged:
    return lambda d: _convolution(_log_beta_density, xp, d, *shapes)


def _log_sf(xp: Arithmetic, _: Real, *shapes: Real) -> Staged:
    def at(d: Real) -> Real:
        # With Y below −d, any X will do.
        surely = xp.where(d < 0, xp.beta.log_tail(-1, xp.abs(d) / (1 + d), *shapes[2:]), -xp.inf)
        return xp.log_add_exp(_convolution(_log_beta_sf, xp, d, *shapes), surely)

    return at


def _log_cdf(xp: Arithmetic, estimate: Real, *shapes: Real) -> Staged:
    return lambda d: _log_sf(xp, estimate, *shapes[2:], *shapes[:2])(-d)


def _given_positive(formula: Callable[..., Staged], xp: Arithmetic, *given: Real) -> Staged:
    whole, log_mass = formula(xp, *given), _log_sf(xp, *given)(xp.number(0))
    return lambda d: whole(d) - log_mass


def _log_from_zero(xp: Arithmetic, *given: Real) -> Staged:
    """log P(0 < X − Y ≤ d), from the tails on the side of 0 that has less mass."""
    cdf, sf = _log_cdf(xp, *given), _log_sf(xp, *given)
    below, above = cdf(xp.number(0)), sf(xp.number(0))

    def at(d: Real) -> Real:
        larger, smaller = (
            xp.where(below < above, cdf(d), above),
            xp.where(below < above, below, sf(d)),
        )
        return xp.where(smaller >= larger, -xp.inf, xp.log_diff_exp(larger, smaller))

    return at


def _mean(xp: Arithmetic, a1: Real, b1: Real, a2: Real, b2: Real) -> Staged:
    return lambda estimate: a1 / (a1 + b1) - a2 / (a2 + b2) + 0 * estimate


def _positive_mean(xp: Arithmetic, a1: Real, b1: Real, a2: Real, b2: Real) -> Staged:
    """x times a beta density is the mean times the density with a first shape larger by 1."""

    def at(estimate: Real) -> Real:
        mass, with_x, with_y = (
            _log_sf(xp, estimate, a1 + i, b1, a2 + j, b2)(0 * estimate)
            for i, j in ((0, 0), (1, 0), (0, 1))
        )
        return a1 / (a1 + b1) * xp.exp(with_x - mass) - a2 / (a2 + b2) * xp.exp(with_y - mass)

    return at


def _landmarks(xp: Arithmetic, a1: Real, b1: Real, a2: Real, b2: Real) -> StagedTerms:
    mean, step = _mean(xp, a1, b1, a2, b2), 1 / (a1 + b1 + a2 + b2)
    return lambda estimate: [mean(estimate), step, -step]


_kernel = partial(Kernel, work=Work.INTEGRAL_OF_DISTRIBUTION_FUNCTIONS)
_WHOLE = PosteriorLaw(
    Law(_kernel(_log_density), _kernel(_log_cdf), _kernel(_log_sf)),
    (lambda _: -1.0, lambda _: 1.0),
    Kernel(_mean, Work.ELEMENTARY),
    landmarks=_landmarks,
)
_POSITIVE = PosteriorLaw(
    Law(
        _kernel(partial(_given_positive, _log_density)),
        _kernel(partial(_given_positive, _log_from_zero)),
        _kernel(partial(_given_positive, _log_sf)),
    ),
    (lambda _: 0.0, lambda _: 1.0),
    _kernel(_positive_mean),
    landmarks=_landmarks,
)
