"""Random statistics from a model's declared laws."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from symcep.runtime.arrays import Floats
from symcep.runtime.designs import Values
from symcep.runtime.vectors.description import Draw, Marginal, OutOfReach
from symcep.runtime.vectors.layout import Design
from symcep.runtime.vectors.rejection import by_rejection

_MOST_TRIES = 1000
_LARGEST_RATE = 1e18


def _counts(n: Floats) -> Any:
    return n.astype(np.int64)


def _poisson(rng: Generator, rate: Floats) -> Any:
    return rng.poisson(np.minimum(rate, _LARGEST_RATE))


def _dirichlet(rng: Generator, shapes: Floats) -> Floats:
    if shapes.min() >= 1:
        weights = rng.standard_gamma(shapes)
    else:
        # A gamma variable of small shape underflows, but its log does not.
        logs = np.log(rng.standard_gamma(shapes + 1)) + np.log(rng.random(shapes.shape)) / shapes
        weights = np.exp(logs - logs.max(-1, keepdims=True))
    found: Floats = weights / weights.sum(-1, keepdims=True)
    return found


# Each takes arguments that all have the shape of the result.
SAMPLERS: dict[str, Callable[..., Any]] = {
    "Eq": lambda rng, point: point,
    "Bernoulli": lambda rng, p, *_: rng.random(p.shape) < p,
    "Beta": lambda rng, a, b: rng.beta(a, b),
    "BetaBinomial": lambda rng, n, a, b: rng.binomial(_counts(n), rng.beta(a, b)),
    "BetaPrime": lambda rng, a, b: rng.standard_gamma(a) / rng.standard_gamma(b),
    "Binomial": lambda rng, n, p, *_: rng.binomial(_counts(n), p),
    "Cauchy": lambda rng, centre, scale: centre + scale * rng.standard_cauchy(scale.shape),
    "Chi": lambda rng, df: np.sqrt(rng.chisquare(df)),
    "ChiNoncentral": lambda rng, df, shift: np.sqrt(rng.noncentral_chisquare(df, shift**2)),
    "ChiSquared": lambda rng, df: rng.chisquare(df),
    "Dirichlet": _dirichlet,
    "Exponential": lambda rng, rate: rng.exponential(1 / rate),
    "FDistribution": lambda rng, df1, df2: rng.f(df1, df2),
    "Gamma": lambda rng, shape, scale: rng.gamma(shape, scale),
    "GammaInverse": lambda rng, shape, scale: scale / rng.standard_gamma(shape),
    "GaussianInverse": lambda rng, mean, shape: rng.wald(mean, shape),
    "Geometric": lambda rng, p: rng.geometric(p),
    "Hypergeometric": lambda rng, size, good, n: rng.hypergeometric(
        *map(_counts, (good, size - good, n))
    ),
    "Laplace": lambda rng, centre, scale: rng.laplace(centre, scale),
    "Logistic": lambda rng, centre, scale: rng.logistic(centre, scale),
    "LogNormal": lambda rng, mean, sd: rng.lognormal(mean, sd),
    "Multinomial": lambda rng, n, p: rng.multinomial(_counts(n[..., 0]), p),
    "NegativeBinomial": lambda rng, r, p: _poisson(rng, rng.gamma(r, (1 - p) / p)),
    "Normal": lambda rng, mean, sd: rng.normal(mean, sd),
    "Pareto": lambda rng, least, shape: least * (1 + rng.pareto(shape)),
    "Poisson": _poisson,
    "Rayleigh": lambda rng, scale: rng.rayleigh(scale),
    "StudentT": lambda rng, df: rng.standard_t(df),
    "Uniform": lambda rng, lower, upper: rng.uniform(lower, upper),
    "Weibull": lambda rng, scale, shape: scale * rng.weibull(shape),
}


def simulate(
    design: Design, hypothesis: Marginal | None, data: Sequence[Draw], count: int, rng: Generator
) -> Floats:
    """Rows of cells at a single design, which with no hypothesis holds the true parameters."""
    found, missing = [np.empty((0, design.cells))], count
    for _ in range(_MOST_TRIES):
        if missing <= 0:
            return np.concatenate(found)[:count]
        prior = hypothesis.prior if hypothesis else ()
        values, size = _with_draws(design, design.values, prior, count, rng), count
        if hypothesis and hypothesis.restriction:
            kept = np.reshape(hypothesis.restriction(values), (count, -1)).all(1)
            drawn = {n: x[kept] for n, x in values.items() if n not in design.values}
            values, size = design.values | drawn, int(kept.sum())
        if size:
            found.append(design.cells_of(_with_draws(design, values, data, size, rng)))
        missing -= size
    raise OutOfReach("the restriction on the prior holds too seldom for it to be simulated")


def _with_draws(
    design: Design, values: Values, draws: Sequence[Draw], count: int, rng: Generator
) -> dict[str, Any]:
    found = dict(values)
    for draw in draws:
        lengths = zip(design.layout.axes, design.lengths, strict=True)
        shape = (count, *(length if axis in draw.axes else 1 for axis, length in lengths))
        drawn = _drawn(draw, found, shape, rng)
        if isinstance(draw.name, str):
            found[draw.name] = drawn
        else:
            found.update(zip(draw.name, np.moveaxis(drawn, -1, 0), strict=True))
    return found


def _drawn(draw: Draw, values: Values, shape: tuple[int, ...], rng: Generator) -> Floats:
    if draw.family in ("density", "probability"):
        return _from_formula(draw, values, shape, rng)
    arguments = [np.broadcast_to(x, shape) for x in draw.arguments(values)]
    if draw.family == "Mixture":
        weights = np.cumsum(arguments, axis=0)
        choice = (rng.random(shape) * weights[-1] > weights[:-1]).sum(0)
        parts = [_drawn(part, values, shape, rng) for part in draw.parts]
        chosen = choice if isinstance(draw.name, str) else choice[..., None]
        return np.asarray(np.choose(chosen, parts))
    if draw.family not in SAMPLERS:
        raise OutOfReach(f"the law of {draw.name} ({draw.family}) cannot be simulated")
    if not isinstance(draw.name, str):
        # A joint law has one argument for each name, after any that the names share.
        shared = len(arguments) - len(draw.name)
        arguments = [*(x[..., None] for x in arguments[:shared]), np.stack(arguments[shared:], -1)]
    return np.asarray(SAMPLERS[draw.family](rng, *arguments), float)


def _from_formula(draw: Draw, values: Values, shape: tuple[int, ...], rng: Generator) -> Floats:
    """The draw's arguments are its log density, which holds its own value, and its two limits."""

    def arguments(x: Floats) -> Sequence[Any]:
        return draw.arguments({**values, str(draw.name): x})

    lower, upper = (np.broadcast_to(end, shape) for end in arguments(np.full(shape, np.nan))[1:])
    discrete = draw.family == "probability"
    return by_rejection(lambda x: arguments(x)[0], lower, upper, discrete, rng)
