"""The statistic's law straight from the declaration, with none of the engine's rules."""

from __future__ import annotations

import numpy as np
from sympy import Add, Expr, Max, Min, S, log
from sympy.core.relational import Relational

from symcep.symbolic.nodes import LogAddExp, LogIntegral, LogSum
from symcep.symbolic.record import Hypothesis, Recipe, Variable
from symcep.verify.plain import NotEvaluable, Values, plain, weight_of
from symcep.verify.quadrature import Floats, quantiles

_BLOCK = 2000
# Truncation may discard most draws; past this many blocks for each one wanted, give up.
_MOST_TRIES = 30


def simulate(
    hypothesis: Hypothesis, design: Values, count: int, rng: np.random.Generator
) -> Floats:
    """Draw `count` values of the statistic, each with fresh parameters from their priors."""
    recipes = hypothesis.recipes
    weights = np.array([plain(recipe.weight, design) for recipe in recipes])
    kept = np.empty(0)
    for _ in range(_MOST_TRIES * -(-count // _BLOCK) if recipes else 0):
        sizes = rng.multinomial(_BLOCK, weights / weights.sum())
        drawn = [_follow(r, design, n, rng) for r, n in zip(recipes, sizes, strict=True) if n]
        kept = np.concatenate([kept, rng.permutation(np.concatenate(drawn))])
        if len(kept) >= count:
            return kept[:count]
    raise NotEvaluable


def _follow(recipe: Recipe, design: Values, count: int, rng: np.random.Generator) -> Floats:
    values, unmet = dict(design), list(recipe.keep)
    for draw in recipe.draws:
        weight, over = weight_of(draw.log_density, draw.variable, values)
        values[draw.variable.symbol] = quantiles(weight, over, rng.random(count))
        # Each later draw has a law of its own, so it is costly to make and then discard.
        for condition in [c for c in unmet if c.free_symbols <= values.keys()]:
            unmet.remove(condition)
            keep = np.broadcast_to(plain(condition, values).astype(bool), count)
            values = {s: x if s in design else x[keep] for s, x in values.items()}
            if not (count := int(keep.sum())):
                return np.empty(0)
    return np.broadcast_to(plain(recipe.statistic, values), count)


def declared_log_density(hypothesis: Hypothesis, statistic: Variable) -> Expr:
    """The marginal density as nested integrals, if the statistic is itself the last draw."""
    joint, prior = [], []
    for recipe in hypothesis.recipes:
        if not recipe.draws or recipe.statistic != recipe.draws[-1].variable.symbol:
            raise NotEvaluable
        last = recipe.draws[-1]
        if (last.variable.lower, last.variable.upper) != (statistic.lower, statistic.upper):
            raise NotEvaluable
        likelihood = last.log_density.xreplace({recipe.statistic: statistic.symbol})
        joint.append(log(recipe.weight) + _averaged(recipe, likelihood))
        prior.append(log(recipe.weight) + (_averaged(recipe, S.Zero) if recipe.keep else 0))
    if not joint:
        raise NotEvaluable
    return LogAddExp(*joint) - LogAddExp(*prior)


def _averaged(recipe: Recipe, log_value: Expr) -> Expr:
    """Integrate over all draws but the last, each on the part of its range that is kept."""
    unused = set(recipe.keep)
    for draw in reversed(recipe.draws[:-1]):
        x, lower, upper = draw.variable.symbol, draw.variable.lower, draw.variable.upper
        for condition in [c for c in recipe.keep if c in unused and c.has(x)]:
            inequality = isinstance(condition, Relational) and hasattr(condition, "gts")
            if draw.variable.discrete or not inequality or x not in condition.args:
                raise NotEvaluable
            if condition.gts == x:
                lower = Max(lower, condition.lts)
            else:
                upper = Min(upper, condition.gts)
            unused.remove(condition)
        if (lower + upper).has(x):
            raise NotEvaluable
        total = LogSum if draw.variable.discrete else LogIntegral
        log_value = total(Add(draw.log_density, log_value), x, lower, upper, ())
    if unused:
        raise NotEvaluable
    return log_value
