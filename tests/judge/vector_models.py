"""Random models with a vector statistic, written as a model file and as laws of `scipy.stats`.

Under a hypothesis the statistic is a chain: each component has a predictive law given those before
it, found by updating the conjugate prior of its parameter.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from tests.judge.models import Draws, Number

_FILE = """\
from sympy import Eq, Rational, Symbol
from sympy.stats import Beta, Binomial, Gamma, Normal, Poisson

from symcep import Dirichlet, Model, Multinomial

{symbols}

model = Model(
    "random_{seed}",
    data={data},
    null=[{null}],
    alternative=[{alternative}],{shapes}
    example={{{example}}},
)
"""


@dataclass(frozen=True)
class VectorCase:
    """A model at one design.

    Attributes:
        chains: For each hypothesis, a function from earlier components to the next one's law.
        discrete: For each component, in the order of the flattened statistic.
    """

    source: str
    design: dict
    chains: tuple
    discrete: tuple
    shape: tuple


@dataclass(frozen=True)
class Family:
    """A law of one component, whose `size` is its trials, exposure, deviation or shape."""

    text: str
    prior: str
    assumptions: str
    at: object
    predictive: object
    gain: object


_COUNT, _POSITIVE, _REAL = "nonnegative=True, integer=True", "positive=True", "real=True"
# A prior is held as two numbers to which each observation adds its `gain`.
FAMILIES = {
    "binomial": Family(
        "Binomial({x}, {size}, {theta})",
        "Beta",
        _COUNT,
        lambda size, p: stats.binom(np.int64(size), p),
        lambda size, a, b: stats.betabinom(np.int64(size), a, b),
        lambda size, x: (x, size - x),
    ),
    "poisson": Family(
        "Poisson({x}, {size} * {theta})",
        "Gamma",
        _COUNT,
        lambda size, rate: stats.poisson(size * rate),
        lambda size, shape, rate: stats.nbinom(shape, rate / (rate + size)),
        lambda size, x: (x, size),
    ),
    "gamma": Family(
        "Gamma({x}, {size}, 1 / {theta})",
        "Gamma",
        _POSITIVE,
        lambda size, rate: stats.gamma(size, scale=1 / rate),
        lambda size, shape, rate: stats.betaprime(size, shape, scale=rate),
        lambda size, x: (size, x),
    ),
    "normal": Family(
        "Normal({x}, {theta}, {size})",
        "Normal",
        _REAL,
        lambda size, mean: stats.norm(mean, size),
        lambda size, total, weight: stats.norm(total / weight, np.sqrt(size**2 + 1 / weight)),
        lambda size, x: (x / size**2, 1 / size**2),
    ),
}


def vector_designs(seed):
    """One model at two designs."""
    return [_case(Draws([seed, 16], design), seed) for design in (0, 1)]


def _case(draws, seed):
    build = draws.choice({_list: 3, _array: 1})
    texts, *laws = build(draws)
    example = ", ".join(f"{name}: {value}" for name, value in draws.design.items())
    source = _FILE.format(seed=seed, symbols="\n".join(draws.symbols), example=example, **texts)
    return VectorCase(source, draws.design, *laws)


def _list(draws):
    count = draws.choice({2: 3, 3: 1})
    names = [draws.choice({"binomial": 5, "poisson": 2, "gamma": 1, "normal": 2})]
    while len(names) < count:
        names.append(names[-1] if draws.chance(0.7) else draws.choice(dict.fromkeys(FAMILIES, 1)))
    families, sizes = [FAMILIES[name] for name in names], []
    for j, (name, family) in enumerate(zip(names, families, strict=True)):
        kind = _REAL if name == "normal" else _POSITIVE
        draws.symbols += [
            f'x{j} = Symbol("x{j}", {family.assumptions})',
            f'theta{j} = Symbol("theta{j}", {kind})',
        ]
        if (
            name == "binomial"
            and j
            and names[j - 1] in ("binomial", "poisson")
            and draws.chance(0.3)
        ):
            sizes.append(Number(np.nan, f"x{j - 1}"))
        elif name == "binomial":
            sizes.append(draws.number("n", 3, 500 if count == 2 else 50, whole=True))
        else:
            sizes.append(draws.number("size", 1, 8 if count == 2 else 2))
    data = [
        f.text.format(x=f"x{j}", size=sizes[j], theta=f"theta{j}") for j, f in enumerate(families)
    ]
    (null, chain0), (alternative, chain1) = (_priors(draws, families, sizes, h) for h in (0, 1))
    texts = {"data": f"[{', '.join(data)}]", "null": null, "alternative": alternative, "shapes": ""}
    discrete = tuple(family.assumptions == _COUNT for family in families)
    return texts, (chain0, chain1), discrete, (count,)


def _priors(draws, families, sizes, hypothesis):
    """Each parameter is a point, has a prior, or is tied to the one before it."""
    items, owners, beliefs = [], [], {}
    for j, family in enumerate(families):
        tied = (
            j and families[j - 1].prior == family.prior and draws.chance(0.1 if hypothesis else 0.7)
        )
        owners.append(owners[-1] if tied else j)
        if tied:
            items.append(f"Eq(theta{j}, theta{j - 1})")
        elif draws.chance(0.1 * bool(j) if hypothesis else 0.5):
            beliefs[j] = draws.number("point", 0.2, 0.9)
            items.append(f"Eq(theta{j}, {beliefs[j]})")
        else:
            first, second = draws.number("a", 0.5, 4), draws.number("b", 0.5, 2)
            items.append(f"{family.prior}(theta{j}, {first}, {second})")
            beliefs[j] = {
                "Beta": (first, second),
                "Gamma": (first, 1 / second),
                "Normal": (first / second**2, 1 / second**2),
            }[family.prior]

    def chain(earlier):
        j = len(earlier)
        size = [earlier[i - 1] if np.isnan(sizes[i]) else sizes[i] for i in range(j + 1)]
        if not isinstance(belief := beliefs[owners[j]], tuple):
            return families[j].at(size[j], belief)
        for i in (i for i in range(j) if owners[i] == owners[j]):
            gain = families[i].gain(size[i], earlier[i])
            belief = belief[0] + gain[0], belief[1] + gain[1]
        return families[j].predictive(size[j], *belief)

    return ", ".join(items[i] for i in draws.form.permutation(len(items))), chain


def _array(draws):
    """Rows of multinomial counts, whose numbers of rows and columns are design values."""
    rows, columns, most = [(2, 2, 200), (2, 3, 20), (3, 2, 40), (3, 3, 7)][draws.values.integers(4)]
    totals = draws.values.integers(2, most, rows)
    null = draws.choice({"shared": 2, "even": 1})
    shapes = [draws.number("a", 0.5, 4) if null == "shared" else 0, draws.number("b", 0.5, 4)]
    draws.symbols += [f'x = Symbol("x", {_COUNT})']
    draws.symbols += [f'{name} = Symbol("{name}", positive=True)' for name in "pq"]
    draws.symbols += [f'{x} = Symbol("{x}", positive=True, integer=True)' for x in ("n", "r", "c")]
    texts = {
        "data": "Multinomial(x, n, p)",
        "null": f"Eq(p, q), Dirichlet(q, {shapes[0]})" if null == "shared" else "Eq(p, 1 / c)",
        "alternative": f"Dirichlet(p, {shapes[1]})",
        "shapes": f"\n    shapes={{x: (r, c), p: (r, c), n: r{', q: c' * (null == 'shared')}}},",
    }

    def chain(hypothesis, earlier):
        row, column = divmod(len(earlier), columns)
        left = np.int64(np.maximum(totals[row] - sum(earlier[row * columns :]), 0))
        if column == columns - 1 or (not hypothesis and null == "even"):
            return stats.binom(left, 1 / (columns - column))
        seen = [
            0 if hypothesis else sum(earlier[j : row * columns : columns]) for j in range(columns)
        ]
        weights = [shapes[hypothesis] + count for count in seen]
        return stats.betabinom(left, weights[column], sum(weights[column + 1 :]))

    chains = tuple(lambda earlier, h=h: chain(h, earlier) for h in (0, 1))
    draws.design |= {"n": totals.tolist(), "c": columns}
    return texts, chains, (True,) * (rows * columns), (rows, columns)
