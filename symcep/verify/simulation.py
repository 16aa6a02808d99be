"""A law straight from the declaration, with none of the engine's rules."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sympy import Add, And, Basic, Expr, Piecewise, S, Symbol, log, oo

from symcep.symbolic.nodes import LogAddExp, LogIntegral, LogSum
from symcep.symbolic.record import Draw, Recipe
from symcep.verify.plain import NotEvaluable, Values, plain, weight_of
from symcep.verify.quadrature import Floats, quantiles

_BLOCK = 2000
# Truncation may discard most draws; past this many blocks for each one wanted, give up.
_MOST_TRIES = 30


def simulate(
    recipes: Sequence[Recipe], design: Values, count: int, rng: np.random.Generator
) -> Floats:
    """Draw `count` values of the statistic, each with fresh parameters from their priors."""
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


def recipes_of(parameter: Symbol, recipes: Sequence[Recipe]) -> tuple[Recipe, ...]:
    """The same recipes, stopped at a parameter's draw; none unless each of them draws it."""
    found = []
    for recipe in recipes:
        names = [draw.variable.symbol.name for draw in recipe.draws]
        if parameter.name not in names:
            return ()
        count = names.index(parameter.name) + 1
        draws, later = recipe.draws[:count], [d.variable.symbol for d in recipe.draws[count:]]
        if any(condition.has(*later) for condition in recipe.keep):
            return ()
        found.append(Recipe(recipe.weight, draws, recipe.keep, draws[-1].variable.symbol))
    return tuple(found)


def declared_log_density(recipes: Sequence[Recipe], symbol: Symbol) -> Expr:
    """The density as nested integrals, if each recipe gives its own last draw."""
    joint, kept = [], []
    for recipe in recipes:
        if not recipe.draws or recipe.statistic != recipe.draws[-1].variable.symbol:
            raise NotEvaluable
        *earlier, last = recipe.draws
        x = last.variable
        inside = And(x.lower <= x.symbol, x.symbol <= x.upper)
        density = _averaged(earlier, _where(last.log_density, [inside, *recipe.keep]))
        joint.append(log(recipe.weight) + density.xreplace({x.symbol: symbol}))
        cut = recipe.draws if any(c.has(x.symbol) for c in recipe.keep) else earlier
        share = _averaged(cut, _where(S.Zero, recipe.keep)) if recipe.keep else 0
        kept.append(log(recipe.weight) + share)
    if not joint:
        raise NotEvaluable
    return LogAddExp(*joint) - LogAddExp(*kept)


def joint_log_density(recipes: Sequence[Recipe], count: int) -> Expr:
    """The density of the last `count` draws of each recipe, as nested integrals."""
    if not recipes:
        raise NotEvaluable
    joint, kept = [], []
    for recipe in recipes:
        priors, data = recipe.draws[:-count], recipe.draws[-count:]
        ranges = (draw.variable for draw in data)
        inside = [And(x.lower <= x.symbol, x.symbol <= x.upper) for x in ranges]
        density = _where(Add(*(draw.log_density for draw in data)), [*inside, *recipe.keep])
        joint.append(log(recipe.weight) + _averaged(priors, density))
        share = _averaged(priors, _where(S.Zero, recipe.keep)) if recipe.keep else 0
        kept.append(log(recipe.weight) + share)
    return LogAddExp(*joint) - LogAddExp(*kept)


def _where(log_value: Expr, conditions: Sequence[Basic]) -> Expr:
    for condition in conditions:
        log_value = Piecewise((log_value, condition), (-oo, True), evaluate=False)
    return log_value


def _averaged(draws: Sequence[Draw], log_value: Expr) -> Expr:
    for draw in reversed(draws):
        x, total = draw.variable, LogSum if draw.variable.discrete else LogIntegral
        log_value = total(draw.log_density + log_value, x.symbol, x.lower, x.upper, ())
    return log_value
