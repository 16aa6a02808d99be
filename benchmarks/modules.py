"""Generated modules: `test`, `critical`, and the functions of B."""

import math
import runpy
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import cycle
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pingouin
from scipy import integrate, optimize, special, stats
from sympy import Eq, sqrt, symbols
from sympy.stats import Gamma, Logistic, LogNormal, Normal, Poisson

import symcep
from benchmarks.harness import Case, spread_statistics
from benchmarks.plain import catalogue_derivations, plain_critical, scalar_models
from symcep.emit.module import load_module
from symcep.generated import f_test, t_two_sided, z_two_sided

MANY = 10**6
DESIGNS = 10**4
_PINGOUIN = "pingouin.bayesfactor_ttest"
_PLAIN = "scipy quad and brentq"
_LAMBDIFIED = "lambdify, quad and brentq"
_SIZES = {"n", "df", "df2", "exposure", "total", "n1"}
_COSTLY_SECONDS = 0.008


def _over_prior(function: Callable[[float], float]) -> float:
    """The mean of function(ξ) for ξ ~ InverseGamma(½, ½), to the accuracy promised for r and a."""

    def integrand(xi: float) -> float:
        return function(xi) * xi**-1.5 * math.exp(-0.5 / xi)

    total, _ = integrate.quad(integrand, 0, math.inf, epsabs=0, epsrel=1e-10)
    return float(total) / math.sqrt(2 * math.pi)


def _plain_log_b01(f: float, n: float, df1: float, df2: float) -> float:
    def ratio(xi: float) -> float:
        h = 1 + n * xi
        return float(h ** (-df1 / 2) * ((df2 + df1 * f) / (df2 + df1 * f / h)) ** ((df1 + df2) / 2))

    return -math.log(_over_prior(ratio))


def _plain_psi(b: float, n: float, df1: float, df2: float) -> float:
    """ψ(b) for the F test, as a user would write it, with a bracket that is known to hold."""
    cut = optimize.brentq(lambda f: _plain_log_b01(f, n, df1, df2) - math.log(b), 0, 40)
    kept = _over_prior(lambda xi: special.fdtr(df1, df2, cut / (1 + n * xi)))
    return math.exp(_plain_log_b01(special.fdtri(df1, df2, 1 - kept), n, df1, df2))


def _decide(module: Any, statistic: Any, design: dict[str, Any]) -> object:
    result = module.test(statistic, **design)
    return result.decision, result.error_probability


def _declared_here(rng: np.random.Generator) -> Iterator[symcep.Model]:
    """Models that are not in the catalogue."""
    z, effect = symbols("z effect", real=True)
    n, rate = symbols("n rate", positive=True)
    x = symbols("x", nonnegative=True, integer=True)
    declare = partial(symcep.Model, example={n: int(rng.integers(10, 200))})
    shift = partial(declare, data=Normal(z, sqrt(n) * effect, 1), null=Eq(effect, 0))
    yield shift("z_logistic", alternative=Logistic(effect, 0, 1))
    yield shift("z_gamma", alternative=Gamma(effect, 2, 1))
    counts = partial(declare, data=Poisson(x, n * rate), null=Eq(rate, 1))
    yield counts("poisson_log_normal", alternative=LogNormal(rate, 0, 1))


def _in_duplicate(rng: np.random.Generator) -> Iterator[tuple[Any, Any]]:
    """Each model's module twice, so that choosing statistics with one leaves the other cold."""
    for name in scalar_models():
        module = import_module(f"symcep.generated.{name}")
        yield module, SimpleNamespace(**runpy.run_path(str(module.__file__)))
    for model in _declared_here(rng):
        record = symcep.derive(model).record
        yield load_module(record), load_module(record)


def _tests(rng: np.random.Generator) -> Iterator[Case]:
    t, n = float(rng.normal(2)), int(rng.integers(10, 200))
    peer = partial(pingouin.bayesfactor_ttest, t, n, paired=True, r=1)
    yield Case(
        "t_two_sided.test, one value",
        partial(_decide, t_two_sided, t, {"n": n}),
        _PINGOUIN,
        peer,
        target=2,
    )
    for module, unused in _in_duplicate(rng):
        ours = partial(
            _decide, unused, spread_statistics(module, rng, MANY), dict(module.INFO.example)
        )
        name = f"{module.INFO.name}.test, 10⁶ values"
        yield Case(name, ours, _PINGOUIN, peer, count=MANY, target=1000, cold_target=True)
    many = partial(_decide, t_two_sided, rng.normal(0, 2, 10 * MANY), {"n": n + 1})
    yield Case("t_two_sided.test, 10⁷ values (160 MB of output)", many, count=10 * MANY)


def _critical_values(rng: np.random.Generator) -> Iterator[Case]:
    sizes, df1 = rng.uniform(10, 500, DESIGNS), int(rng.integers(2, 6))
    unseen = cycle(rng.uniform(10, 500, DESIGNS).tolist())
    models = [
        (t_two_sided, 1, lambda n: {"n": n}),
        (f_test, df1, lambda n: {"n": n, "df1": df1, "df2": n - 1}),
    ]
    for module, numerator, design in models:

        def loop(numerator: int = numerator) -> object:
            return [_plain_psi(1, n, numerator, n - 1) for n in sizes[:20].tolist()]

        def fresh(module: ModuleType = module, design: Any = design) -> object:
            return module.critical(**design(next(unseen))).a

        name = f"{module.INFO.name}.critical"
        batch = partial(module.critical, **design(sizes))
        yield Case(f"{name}, one new design", fresh, _PLAIN, loop, peer_count=20, target=2)
        yield Case(f"{name}, 10⁴ designs", batch, _PLAIN, loop, DESIGNS, 20, target=50)


def _critical_values_of_every_model(rng: np.random.Generator) -> Iterator[Case]:
    """The designs differ in a size, or else in the first parameter. The peer has the example's."""
    for derivation in catalogue_derivations():
        module = import_module(f"symcep.generated.{derivation.name}")
        if not (parameters := module.INFO.parameters):
            continue
        varied = next((p for p in parameters if p.name in _SIZES), parameters[0])
        fixed = {p.name: module.INFO.example[p.name] for p in parameters if p.default is None}
        unseen = {**fixed, varied.name: module.INFO.example[varied.name] + 1}
        costly = timeit.timeit(partial(module.critical, **unseen), number=1) > _COSTLY_SECONDS
        designs = DESIGNS // 100 if costly else DESIGNS
        steps = 1 + (rng.permutation(DESIGNS) if varied.integer else rng.uniform(0, 400, DESIGNS))
        values = module.INFO.example[varied.name] + steps
        # Whole sizes are few, so the single calls take the smallest, in their random order.
        singles = cycle(values[steps < 2100].tolist())

        def solve(
            value: Any, module: Any = module, design: Any = fixed, key: str = varied.name
        ) -> Any:
            return module.critical(**{**design, key: value}).a

        peer = plain_critical(derivation, module.INFO.example)
        case = partial(Case, peer=_LAMBDIFIED if peer else "", theirs=peer)
        name = f"{derivation.name}.critical"
        yield case(f"{name}, a new design", lambda f=solve, x=singles: f(next(x)), target=2)
        yield case(
            f"{name}, {designs:,} designs",
            partial(solve, values[:designs]),
            count=designs,
            target=50,
        )


def _other_functions(rng: np.random.Generator) -> Iterator[Case]:
    n, b, t = float(rng.integers(20, 200)), rng.uniform(0.05, 1, DESIGNS), rng.normal(size=DESIGNS)
    peer = partial(_plain_psi, float(b[0]), n, 1, n - 1)
    yield Case("t_two_sided.psi, one value", partial(t_two_sided.psi, b[0], n=n), _PLAIN, peer)
    yield Case(
        "t_two_sided.psi, 10⁴ values", partial(t_two_sided.psi, b, n=n), _PLAIN, peer, DESIGNS
    )
    for name in ("cdf0", "sf1", "cdf1_inverse", "psi_inverse", "psi_prime", "region", "m1"):
        ours = partial(getattr(t_two_sided, name), b, n=n)
        yield Case(f"t_two_sided.{name}, 10⁴ values", ours, count=DESIGNS)
    yield Case(
        "t_two_sided.cdf, 10⁴ values",
        partial(t_two_sided.cdf, t, 0.2, n=n),
        "scipy.stats.nct.cdf",
        partial(stats.nct.cdf, t, n - 1, 0.2 * math.sqrt(n)),
        DESIGNS,
        DESIGNS,
    )
    yield Case(
        "z_two_sided.test with pvalue, 10⁴ values",
        lambda: z_two_sided.test(t, n=n, delta=0.5).pvalue,
        count=DESIGNS,
    )


def cases(rng: np.random.Generator) -> Iterator[Case]:
    """Every catalogue model's test, critical values beside plain SciPy, and the rest."""
    yield from _tests(rng)
    yield from _critical_values(rng)
    yield from _critical_values_of_every_model(rng)
    yield from _other_functions(rng)
