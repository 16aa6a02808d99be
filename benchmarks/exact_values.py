"""Exact values beside plain mpmath, and how their time grows with the digits."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np
from mpmath import mp, mpf

import symcep
from benchmarks.harness import Case, Seconds, run_symcep

_PEER = "mpmath's quad and findroot"


def _plain_z_one_sided(n: int, k: int) -> mpf:
    spread, skew = mp.sqrt(1 + k * n), mp.sqrt(mpf(k * n) / (1 + k * n))

    def marginal(z: mpf) -> mpf:
        return 2 * mp.npdf(z, 0, spread) * mp.ncdf(skew * z)

    reject = mp.findroot(lambda z: mp.log(mp.npdf(z) / marginal(z)), 1.5)
    accept = mp.sqrt(2) * mp.erfinv(1 - 2 * mp.quad(marginal, [-mp.inf, 0, reject]))
    return mp.npdf(accept) / marginal(accept)


def _plain_scaled_f(n: int, df1: int, df2: int) -> mpf:
    top, bottom, constant = mpf(df1) / 2, mpf(df2) / 2, mp.sqrt(2 * mp.pi)

    def prior_mean(function: Callable[[mpf], mpf]) -> mpf:
        def integrand(xi: mpf) -> mpf:
            return function(1 + n * xi) * xi**-1.5 * mp.exp(-0.5 / xi)

        return mp.quad(integrand, [0, 1, mp.inf]) / constant

    def bf10(f: mpf) -> mpf:
        total = df2 + df1 * f
        return prior_mean(lambda h: h**bottom * (total / (df2 * h + df1 * f)) ** (top + bottom))

    def cdf(f: mpf) -> mpf:
        return mp.betainc(top, bottom, 0, df1 * f / (df2 + df1 * f), regularized=True)

    reject = mp.findroot(lambda f: mp.log(bf10(f)), 4)
    beta = prior_mean(lambda h: cdf(reject / h))
    return 1 / bf10(mp.findroot(lambda f: 1 - cdf(f) - beta, 1))


def plain_a(model: str, digits: int, n: int, k: int = 2, p: int = 1) -> mpf:
    """a by the direct route, from a fair guess and with no check on the result."""
    with mp.workdps(digits + 5):
        if model == "z_one_sided":
            return _plain_z_one_sided(n, k)
        return _plain_scaled_f(n, p - (model == "anova"), p * (n - 1))


def _fresh(work: Callable[..., object], design: dict[str, int]) -> Callable[[], object]:
    """The work at another design on each call, within the range where the peer converges."""
    calls = count()
    return lambda: work(**{**design, "n": design["n"] + next(calls) % 16})


def _first_call(model: str, design: dict[str, int], plain: bool) -> float:
    ours = partial(symcep.derive(model).value, "a", digits=100)
    work = partial(plain_a, model, 100) if plain else ours
    start = time.perf_counter()
    work(**design)
    return time.perf_counter() - start


def _in_new_process(model: str, design: dict[str, int], plain: bool) -> Seconds:
    """With no nodes, constants or compiled formulas left from an earlier call."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return Seconds(pool.apply(_first_call, (model, design, plain)))


def cases(rng: np.random.Generator) -> Iterator[Case]:
    n, p = int(rng.integers(8, 40)), int(rng.integers(2, 5))
    designs = {"z_one_sided": {"n": n}, "multisample": {"n": n, "p": p}, "anova": {"n": n, "p": p}}

    def ours(model: str, digits: int, design: dict[str, int]) -> Callable[[], object]:
        return _fresh(partial(symcep.derive(model).value, "a", digits=digits), design)

    for digits, target in ((100, 5), (30, 2)):
        for model, design in designs.items():
            theirs = _fresh(partial(plain_a, model, digits), design)
            name = f"`{model}`: a to {digits} digits"
            yield Case(name, ours(model, digits, design), _PEER, theirs, target=target)
    for model, design in designs.items():
        first, plain = (partial(_in_new_process, model, design, way) for way in (False, True))
        name = f"`{model}`: a to 100 digits, each side's first call in a process"
        yield Case(name, first, _PEER, plain, target=5)
    proved = _fresh(partial(symcep.derive("anova").certify, "a", digits=30), designs["anova"])
    unproved = _fresh(partial(plain_a, "anova", 100), designs["anova"])
    name = "`anova`: a proved to 30 digits, against an unproved one to 100"
    yield Case(name, proved, _PEER, unproved, target=1, cold_target=True)
    for model, design in (("z_two_sided", {"n": n}), *list(designs.items())[::2]):
        for digits in (30, 100, 300, 1000)[2 if model in designs else 0 :]:
            yield Case(f"`{model}`: a to {digits:,} digits", ours(model, digits, design))
    prior = {"prior_location": f"{rng.uniform(0.2, 0.6):.2f}", "prior_scale": "0.1"}
    for model, more in (("t_one_sided", {}), ("t_informed_student", prior)):
        nested = partial(symcep.derive(model).value, "a", digits=30, **more)
        yield Case(f"`{model}` (nested integrals): a to 30 digits", _fresh(nested, {"n": n}))
    binomial = partial(symcep.derive("binomial").value, "a", digits=30, p0="0.3")
    yield Case("`binomial`: a to 30 digits, n = 10⁹", _fresh(binomial, {"n": 10**9 + n}))
    value = partial(run_symcep, "value", "z_two_sided", "a", f"n={n}", "--digits", 50)
    yield Case("`symcep value`", value)
    yield Case("`symcep value --certify`", partial(value, "--certify"))
    grid = f"n={n}:{n + 17}", "p=2:10:2"
    yield Case(
        "`symcep table`: 90 values of a for `anova`",
        partial(run_symcep, "table", "anova", "a", *grid),
    )
