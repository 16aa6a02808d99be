"""Models that are not in the catalogue, with the names and titles that users may give them."""

from functools import cache

from sympy import Eq, Rational, Symbol, log, sqrt, symbols
from sympy.stats import Beta, Binomial, Exponential, Gamma, LogNormal, Normal

import symcep
from symcep import Mixture, Model, Sample

TITLE = r"100% of a_b & \input{secret} <script>alert(1)</script> $x$ #1 ~^ {café} Łódź ą Тест σ 中"
QUESTION = '1. Is *this* `a` [link](x) -- "quoted" | or $5 and $6? \x1b[31m\n# no heading'
CITATION = r"\end{document} Müller & O'Neil (2001), https://example.org/" + "a_long%path" * 12


def markup():
    """Markup in every text, and in the names of the symbols."""
    t, effect = Symbol(r"\input{secret}", real=True), Symbol("<script>", real=True)
    size = Symbol("50%_é", positive=True, integer=True)
    spread, centre = Symbol("Ж $", positive=True), Symbol("lambda", real=True)
    return Model(
        "markup",
        data=Normal(t, sqrt(size) * effect, 1),
        null=Eq(effect, 0),
        alternative=Normal(effect, centre, spread),
        example={size: 12, spread: Rational(1, 3), centre: -1},
        title=TITLE,
        question=QUESTION,
        citation=CITATION,
    )


def clashing():
    """The theory's own letters as the user's, and two spellings of one Greek letter."""
    x = Symbol("B", integer=True, nonnegative=True)
    n = Symbol("n_{1}", positive=True, integer=True)
    p, a, b, null = symbols("σ a b sigma", positive=True)
    return Model(
        "clashing",
        data=Binomial(x, n, p),
        null=Eq(p, null),
        alternative=Beta(p, a, b),
        example={n: 15, a: 2, b: 3, null: Rational(3, 10)},
    )


def mixture():
    """An averaged null, and formulas that no single line holds."""
    z, theta = symbols("observed_score true_effect", real=True)
    n = Symbol("sample_size", positive=True, integer=True)
    near, far, tight, wide = symbols("near_mean far_mean null_sd prior_sd", positive=True)
    half = Rational(1, 2)
    return Model(
        "mixture",
        data=Normal(z, sqrt(n) * theta, 1),
        null=Normal(theta, 0, tight),
        alternative=Mixture((half, Normal(theta, near, wide)), (half, Normal(theta, -far, wide))),
        example={n: 30, near: half, far: 1, tight: Rational(1, 20), wide: half},
    )


def waiting():
    """A statistic found from raw observations, on a small scale."""
    wait, rate, usual = symbols("waiting_time rate usual_rate", positive=True)
    n = Symbol("n", positive=True, integer=True)
    return Model(
        "waiting",
        data=Sample(Exponential(wait, rate), size=n),
        null=Eq(rate, usual),
        alternative=Gamma(rate, 3, usual / 2),
        example={n: 8, usual: 10**7},
    )


def spike():
    """A point mass inside a mixture."""
    z, theta = symbols("z theta", real=True)
    quarter = Rational(1, 4)
    prior = Mixture((quarter, Eq(theta, 1)), (3 * quarter, Normal(theta, 0, 2)))
    return Model("spike", data=Normal(z, theta, 1), null=Eq(theta, 0), alternative=prior)


def hazard():
    """Words for names, and a logarithm of the design in an exponent."""
    z = Symbol("z", real=True)
    ratio, deaths, spread, guess, p = symbols("ratio deaths s guess p", positive=True)
    return Model(
        "hazard",
        data=Normal(z, sqrt(deaths * p * (1 - p)) * log(ratio), 1),
        null=Eq(ratio, 1),
        alternative=LogNormal(ratio, log(guess), spread),
        example={deaths: 120, p: Rational(2, 5), guess: Rational(4, 5), spread: Rational(1, 4)},
    )


def far_cut():
    """A shape that depends on the design, and one end of a level set far out in a tail."""
    z, theta, centre = symbols("z theta centre", real=True)
    v = Symbol("v", positive=True)
    return Model(
        "far_cut",
        data=Normal(z, theta, 1),
        null=Normal(theta, 0, sqrt(v)),
        alternative=Normal(theta, centre, 1),
        example={v: Rational(1, 2), centre: 4},
    )


_MAKERS = (markup, clashing, mixture, waiting, spike, hazard, far_cut)
UNSEEN = {make.__name__: make for make in _MAKERS}


@cache
def derived(name):
    """A catalogue model's derivation, or that of one of the above."""
    return symcep.derive(UNSEEN[name]() if name in UNSEEN else name)
