"""Random models, each written twice: as a model file, and as laws of `scipy.stats`."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from tests.judge.laws import POSITIVE, REAL, TAILS, UNIT, Family, Law, Point, Slab

_FILE = """\
from sympy import Abs, Eq, Interval, Rational, Symbol, exp, oo, sqrt
from sympy.stats import *

from symcep import Mixture, Model, Sample

{symbols}

model = Model(
    "{name}",
    data={data},
    null={null},
    alternative={alternative},
    example={{{example}}},
)
"""


@dataclass(frozen=True)
class Case:
    """A model at one design. Each hypothesis is a list of parts whose masses add up to 1."""

    source: str
    design: dict
    family: Family
    hypotheses: tuple


class Number(float):
    """A value that prints as the declaration writes it: a symbol, or a literal."""

    def __new__(cls, value, text):
        number = super().__new__(cls, value)
        number.text = text
        return number

    def __format__(self, _):
        return self.text


class Draws:
    """Choices that fix the model, and values of its symbols that differ from design to design."""

    def __init__(self, seed, design):
        self.form = np.random.default_rng([*seed, 0])
        self.values = np.random.default_rng([*seed, 1 + design])
        self.symbolic = self.choice({0.0: 3, 0.4: 4, 1.0: 3})
        # Round values make ends coincide and outcomes tie.
        self.digits = self.choice({1: 1, 2: 1, 3: 1})
        self.symbols, self.design = [], {}

    def choice(self, weights):
        shares = np.array(list(weights.values()), float)
        return list(weights)[self.form.choice(len(shares), p=shares / shares.sum())]

    def chance(self, probability):
        return self.form.random() < probability

    def number(self, stem, low, high, whole=False):
        """A number between the limits, on a log scale if they are positive."""
        symbolic = self.chance(self.symbolic) and len(self.design) < 7
        share = (self.values if symbolic else self.form).random()
        value = low * (high / low) ** share if low > 0 else low + (high - low) * share
        value = (
            float(f"{value:.{self.digits}g}") if low > 0 else round(value, self.digits - 1) + 0.0
        )
        value = min(max(value, low), high)
        value = round(value) if whole or value == round(value) else value
        if not symbolic:
            return Number(value, str(value) if isinstance(value, int) else f'Rational("{value}")')
        name = f"{stem}{len(self.design) + 1}"
        assumptions = ("positive=True" if low > 0 else "real=True") + ", integer=True" * whole
        self.symbols.append(f'{name} = Symbol("{name}", {assumptions})')
        self.design[name] = value
        return Number(value, name)


# The law of the data. Each gives its text, its family, and the priors that are conjugate to it.


def _shifted(standard, kinks=()):
    """x = θ + y."""
    offsets, kinks = standard.quantiles(TAILS), np.array(kinks, float)
    return Family(
        REAL,
        lambda theta: Law(
            standard.family,
            *standard.shapes,
            loc=theta + standard.place.get("loc", 0),
            scale=standard.place["scale"],
        ),
        likely=lambda x: x - offsets,
        kinks=lambda theta: theta + kinks,
        kinked=lambda x: x - kinks,
        unit=standard.place["scale"],
    )


def _scaled(standard, power=1.0, kinks=()):
    """x = θ^power·y."""
    factors, kinks = abs(standard.quantiles(TAILS)), np.array(kinks, float)
    unit = standard.place.get("scale", 1)
    return Family(
        POSITIVE,
        lambda theta: Law(standard.family, *standard.shapes, scale=unit * theta**power),
        likely=lambda x: (abs(x) / factors) ** (1 / power),
        kinks=lambda theta: np.float64(theta) ** power * kinks,
        kinked=lambda x: (abs(x) / kinks) ** (1 / power),
    )


def _counted(space, law, likelihood):
    return Family(space, law, lambda x: likelihood(x).quantiles(TAILS), unit=0.2, discrete=True)


def normal_mean(draw, sharp):
    s = draw.number("s", *((0.01, 0.2) if sharp else (0.3, 3)))
    return f"Normal(x, theta, {s})", _shifted(Law(stats.norm, scale=s)), [normal, normal, uniform]


def laplace_location(draw, sharp):
    s = draw.number("s", *((0.05, 0.3) if sharp else (0.5, 3)))
    # SciPy's own Laplace law has no logarithm of its density, which underflows.
    family = _shifted(Law(stats.laplace_asymmetric, 1, scale=s), [0])
    return f"Laplace(x, theta, {s})", family, [uniform]


def uniform_location(draw, sharp):
    w = draw.number("h", *((0.1, 1) if sharp else (1, 5)))
    family = _shifted(Law(stats.uniform, loc=-w, scale=2 * w), [-w, w])
    return f"Uniform(x, theta - {w}, theta + {w})", family, [uniform, normal]


def exponential_location(draw, sharp):
    rate = draw.number("k", *((3, 20) if sharp else (0.3, 2)))
    text = f"ContinuousRV(x, {rate} * exp(-{rate} * (x - theta)), Interval(theta, oo))"
    return text, _shifted(Law(stats.expon, scale=1 / rate), [0]), [uniform, normal]


def cauchy_location(draw, sharp):
    s = draw.number("s", *((0.03, 0.3) if sharp else (0.3, 3)))
    return f"Cauchy(x, theta, {s})", _shifted(Law(stats.cauchy, scale=s)), [uniform]


def logistic_location(draw, sharp):
    s = draw.number("s", *((0.05, 0.3) if sharp else (0.3, 2)))
    return f"Logistic(x, theta, {s})", _shifted(Law(stats.logistic, scale=s)), [uniform]


def gamma_rate(draw, sharp):
    k = draw.number("k", *((50, 2000) if sharp else (0.5, 20)))
    return f"Gamma(x, {k}, 1 / theta)", _scaled(Law(stats.gamma, k), -1), [gamma]


def exponential_rate(draw, sharp):
    return "Exponential(x, theta)", _scaled(Law(stats.expon), -1), [gamma]


def normal_variance(draw, sharp):
    return "Normal(x, 0, sqrt(theta))", _scaled(Law(stats.norm), 0.5), [inverse_gamma]


def weibull_scale(draw, sharp):
    k = draw.number("k", 0.5, 4)
    family = _scaled(Law(stats.weibull_min, k), 1 / k)
    return f"Weibull(x, theta ** (1 / Rational(1) / {k}), {k})", family, [inverse_gamma]


def uniform_end(draw, sharp):
    n = draw.number("n", *((5, 40) if sharp else (1, 6)), whole=True)
    family = _scaled(Law(stats.powerlaw, n), kinks=[1])
    return f"Sample(Uniform(x, 0, theta), size={n})", family, [pareto, uniform]


def pareto_start(draw, sharp):
    k = draw.number("k", *((5, 30) if sharp else (0.5, 4)))
    return f"Pareto(x, theta, {k})", _scaled(Law(stats.pareto, k), kinks=[1]), [uniform, pareto]


def lomax_scale(draw, sharp):
    k = draw.number("k", 0.5, 5)
    return f"Lomax(x, {k}, theta)", _scaled(Law(stats.lomax, k)), [point]


def poisson_rate(draw, sharp):
    n = draw.number("n", *((100, 3000) if sharp else (0.5, 30)))
    family = _counted(
        POSITIVE,
        lambda theta: Law(stats.poisson, n * theta),
        lambda x: Law(stats.gamma, x + 1, scale=1 / n),
    )
    return f"Poisson(x, {n} * theta)", family, [gamma]


def binomial_chance(draw, sharp):
    n = draw.number("n", *((100, 3000) if sharp else (2, 60)), whole=True)
    family = _counted(
        UNIT, lambda theta: Law(stats.binom, n, theta), lambda x: Law(stats.beta, x + 1, n - x + 1)
    )
    return f"Binomial(x, {n}, theta)", family, [beta, beta, uniform]


def geometric_chance(draw, sharp):
    family = _counted(UNIT, lambda theta: Law(stats.geom, theta), lambda x: Law(stats.beta, 2, x))
    return "Geometric(x, theta)", family, [beta]


_DATA = {
    normal_mean: 5,
    laplace_location: 3,
    uniform_location: 3,
    exponential_location: 1.5,
    cauchy_location: 1.5,
    logistic_location: 1,
    gamma_rate: 2,
    exponential_rate: 1,
    normal_variance: 1,
    weibull_scale: 0.5,
    uniform_end: 2,
    pareto_start: 1.5,
    lomax_scale: 0.5,
    poisson_rate: 4,
    binomial_chance: 4,
    geometric_chance: 1,
}

# Priors. Each gives its text and its part, of weight 1.


def _value(draw, space):
    return draw.number("m", *{REAL: (-2, 2), POSITIVE: (0.4, 3), UNIT: (0.1, 0.9)}[space])


def point(draw, space, narrow=False):
    value = _value(draw, space)
    return f"Eq(theta, {value})", Point(1, float(value))


def normal(draw, space, narrow):
    m, s = _value(draw, space), draw.number("t", *((0.003, 0.1) if narrow else (0.4, 4)))
    return f"Normal(theta, {m}, {s})", Slab(1, Law(stats.norm, m, s))


def cauchy(draw, space, narrow):
    m, s = _value(draw, space), draw.number("t", *((0.01, 0.1) if narrow else (0.3, 2)))
    return f"Cauchy(theta, {m}, {s})", Slab(1, Law(stats.cauchy, m, s))


def logistic(draw, space, narrow):
    m, s = _value(draw, space), draw.number("t", *((0.01, 0.1) if narrow else (0.3, 2)))
    return f"Logistic(theta, {m}, {s})", Slab(1, Law(stats.logistic, m, s))


def uniform(draw, space, narrow):
    starts = {REAL: (-3, 1), POSITIVE: (0.2, 1.5), UNIT: (0.05, 0.45)}[space]
    widths = (0.005, 0.05) if narrow else (0.2, 0.5) if space is UNIT else (0.5, 6)
    start, width = draw.number("l", *starts), draw.number("d", *widths)
    return f"Uniform(theta, {start}, {start} + {width})", Slab(1, Law(stats.uniform, start, width))


def gamma(draw, space, narrow):
    k, m = draw.number("a", *((200, 5000) if narrow else (0.5, 8))), _value(draw, space)
    return f"Gamma(theta, {k}, Rational(1) * {m} / {k})", Slab(1, Law(stats.gamma, k, scale=m / k))


def inverse_gamma(draw, space, narrow):
    k, m = draw.number("a", *((200, 5000) if narrow else (0.6, 8))), _value(draw, space)
    return f"GammaInverse(theta, {k}, {m} * {k})", Slab(1, Law(stats.invgamma, k, scale=m * k))


def log_normal(draw, space, narrow):
    s = draw.number("t", *((0.01, 0.1) if narrow else (0.3, 1.5)))
    return f"LogNormal(theta, 0, {s})", Slab(1, Law(stats.lognorm, s))


def pareto(draw, space, narrow):
    start, k = draw.number("l", 0.2, 1.5), draw.number("a", *((20, 200) if narrow else (0.7, 4)))
    return f"Pareto(theta, {start}, {k})", Slab(1, Law(stats.pareto, k, scale=start))


def beta(draw, space, narrow):
    a, b = (draw.number(stem, *((200, 2000) if narrow else (0.5, 8))) for stem in "ab")
    return f"Beta(theta, {a}, {b})", Slab(1, Law(stats.beta, a, b))


_ANY = {
    REAL: [normal, cauchy, cauchy, logistic, uniform],
    POSITIVE: [gamma, inverse_gamma, log_normal, pareto, uniform],
    UNIT: [beta, uniform],
}


class Priors:
    """Hypotheses for one family. Each is a list of the declaration's items, and a list of parts."""

    def __init__(self, draw, space, conjugate):
        self.draw, self.space, self.conjugate = draw, space, conjugate

    def slab(self, narrow=False):
        kinds = _ANY[self.space] if self.draw.chance(0.12) else self.conjugate
        return kinds[self.draw.form.integers(len(kinds))](self.draw, self.space, narrow)

    def point(self):
        return point(self.draw, self.space)

    def any(self):
        kind = self.draw.choice({"point": 5, "wide": 3, "narrow": 2})
        return self.point() if kind == "point" else self.slab(kind == "narrow")

    def mixed(self, *priors):
        if len(priors) == 1:
            return [priors[0][0]], [priors[0][1]]
        w = (
            self.draw.number("w", 0.05, 0.9)
            if self.draw.chance(0.7)
            else Number(0.5, "Rational(1, 2)")
        )
        rest = len(priors) - 1
        texts = [f"1 - {w}", *[f"{w} / {rest}".removesuffix(" / 1")] * rest]
        weights = [1 - w, *[w / rest] * rest]
        listed = ", ".join(f"({w}, {text})" for w, (text, _) in zip(texts, priors, strict=True))
        parts = [replace(p, weight=w) for w, (_, p) in zip(weights, priors, strict=True)]
        return [f"Mixture({listed})"], parts

    def point_null(self):
        size = self.draw.choice({1: 3, 2: 5, 3: 2})
        return self.mixed(self.point()), self.mixed(*(self.any() for _ in range(size)))

    def either_side(self):
        """H0 at a point, and H1 the same distance to each side of it."""
        m = _value(self.draw, self.space)
        d = self.draw.number(
            "d", *{REAL: (0.3, 3), POSITIVE: (0.1, 0.35), UNIT: (0.02, 0.09)}[self.space]
        )
        sides = (
            (f"Eq(theta, {m} - {d})", Point(1, m - d)),
            (f"Eq(theta, {m} + {d})", Point(1, m + d)),
        )
        return self.mixed((f"Eq(theta, {m})", Point(1, float(m)))), self.mixed(*sides)

    def spike_and_slab(self):
        spike = self.point()
        return self.mixed(spike), self.mixed(self.any(), spike)

    def composite_null(self):
        null = self.mixed(*(self.any() for _ in range(self.draw.choice({1: 1, 2: 1}))))
        return null, self.mixed(*(self.any() for _ in range(self.draw.choice({1: 1, 2: 2}))))

    def narrow_feature(self):
        """Two wide priors, one with a point or a narrow part on top."""
        feature = self.point() if self.draw.chance(0.6) else self.slab(narrow=True)
        sides = [self.mixed(self.slab()), self.mixed(self.slab(), feature)]
        return sides[:: self.draw.choice({1: 3, -1: 1})]

    def truncated(self):
        """One prior cut in two; or the cut as a point null, against one side."""
        text, part = self.slab()
        if isinstance(part, Point):
            return self.point_null()
        about_zero = self.space is REAL and self.draw.chance(0.3)
        c = self.draw.number("c", 0.1, 1) if about_zero else _value(self.draw, self.space)
        sides = [
            ([text, f"theta < {c}"], [replace(part, upper=c)]),
            ([text, f"theta > {c}"], [replace(part, lower=c)]),
        ][:: self.draw.choice({1: 1, -1: 1})]
        if about_zero:
            outside = [replace(part, upper=-c), replace(part, lower=c)]
            sides = [
                ([text, f"Abs(theta) < {c}"], [replace(part, lower=-c, upper=c)]),
                ([text, f"Abs(theta) > {c}"], outside),
            ]
        elif self.draw.chance(0.5):
            sides[0] = self.mixed((f"Eq(theta, {c})", Point(1, float(c))))
        return [(items, _normalised(parts)) for items, parts in sides]


def _normalised(parts):
    masses = [part.weight if isinstance(part, Point) else part.mass for part in parts]
    kept = [part for part, mass in zip(parts, masses, strict=True) if mass > 1e-12]
    return [replace(part, weight=part.weight / sum(masses)) for part in kept]


_HYPOTHESES = {
    Priors.point_null: 5,
    Priors.either_side: 2,
    Priors.spike_and_slab: 1.5,
    Priors.composite_null: 3,
    Priors.narrow_feature: 3,
    Priors.truncated: 3,
}


def _case(seed, attempt, design):
    draw = Draws([seed, attempt], design)
    data, hypotheses = draw.choice(_DATA), draw.choice(_HYPOTHESES)
    # Sharp data between two points leave no doubt, and so nothing to judge.
    sharp = draw.chance({Priors.narrow_feature: 0.8, Priors.truncated: 0.3}.get(hypotheses, 0.05))
    text, family, conjugate = data(draw, sharp)
    (null, parts0), (alternative, parts1) = hypotheses(Priors(draw, family.space, conjugate))
    whole = "integer=True, nonnegative=True" if family.discrete else "real=True"
    sign = "real=True" if family.space is REAL else "positive=True"
    symbols = [f'x = Symbol("x", {whole})', f'theta = Symbol("theta", {sign})', *draw.symbols]
    source = _FILE.format(
        name=f"random_{seed}",
        symbols="\n".join(symbols),
        data=text,
        null=f"[{', '.join(null)}]",
        alternative=f"[{', '.join(alternative)}]",
        example=", ".join(f"{name}: {value}" for name, value in draw.design.items()),
    )
    return Case(source, draw.design, family, (parts0, parts1))


def designs(seed, attempt=0):
    """The model of this seed at two designs. It is drawn again if a truncation leaves nothing."""
    with np.errstate(all="ignore"):
        cases = [_case(seed, attempt, design) for design in range(2)]
    return cases if all(all(case.hypotheses) for case in cases) else designs(seed, attempt + 1)
