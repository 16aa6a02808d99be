"""`log_b01`: in batches and one value at a time, with one design and with many."""

import functools
import itertools
import shutil
import subprocess
from collections.abc import Callable, Iterator
from importlib import import_module
from types import ModuleType

import numpy as np
import pingouin
import sympy
from scipy import special

from benchmarks.harness import Case, Seconds, spread_statistics
from benchmarks.plain import UNUSABLE, catalogue_derivations, plain_function
from symcep.generated import (
    binomial,
    exponential_rate,
    f_test,
    poisson_rate,
    t_one_sided,
    t_two_sided,
    z_one_sided,
    z_two_sided,
    zellner_g,
)

MANY, OWN, PEER = 1_000_000, 100_000, 200
PINGOUIN = "pingouin.bayesfactor_ttest"


def cases(rng: np.random.Generator) -> Iterator[Case]:
    yield from _against_pingouin(rng)
    yield from _against_bayesfactor(rng)
    yield from _against_plain_formulas(rng)
    yield from _against_lambdify(rng)


def _against_pingouin(rng: np.random.Generator) -> Iterator[Case]:
    t, sizes = rng.normal(0, 2, MANY), rng.integers(5, 1000, OWN)
    unseen = itertools.count(int(rng.integers(20, 200)))
    singles, new_values = t[:PEER].tolist(), itertools.cycle(t[:OWN].tolist())

    def theirs() -> None:
        for value, n in zip(singles, sizes[:PEER].tolist(), strict=True):
            pingouin.bayesfactor_ttest(value, n, r=1)

    case = functools.partial(Case, peer=PINGOUIN, theirs=theirs, peer_count=PEER)
    yield case(
        "t_two_sided.log_b01, 10⁶ values, one new design",
        lambda: t_two_sided.log_b01(t, n=next(unseen)),
        count=MANY,
        target=2000,
        cold_target=True,
    )
    yield case(
        "t_two_sided.log_b01, 10⁵ values, each its own n",
        lambda: t_two_sided.log_b01(t[:OWN], n=sizes),
        count=OWN,
        target=100,
    )
    yield case(
        "t_two_sided.log_b01, 200 scalar calls, a design seen before",
        lambda: [t_two_sided.log_b01(next(new_values), n=15) for _ in singles],
        count=PEER,
        target=5,
    )
    yield case(
        "t_two_sided.log_b01, 200 scalar calls, each a new design",
        lambda: [t_two_sided.log_b01(value, n=next(unseen)) for value in singles],
        count=PEER,
        target=2,
    )
    grid = np.arange(5) + sizes[0]
    yield case(
        "t_two_sided.log_b01, 2·10⁵ values by 5 sample sizes",
        lambda: t_two_sided.log_b01(t[: MANY // 5, None], n=grid + 5 * next(unseen)),
        count=MANY,
    )
    huge = np.tile(t, 10)
    for designs, n in (("one design", 12), ("each its own n", np.resize(sizes, huge.size))):
        name = f"t_two_sided.log_b01, 10⁷ values (80 MB of output), {designs}"
        yield case(name, functools.partial(t_two_sided.log_b01, huge, n=n), count=huge.size)


def in_r(call: str, *columns: np.ndarray) -> Callable[[], Seconds] | None:
    """Times `call` on the first rows x[i], y[i], … of the columns, after R has warmed up."""
    command = ["Rscript", "-e", "suppressMessages(library(BayesFactor))"]
    if not shutil.which("Rscript") or subprocess.run(command, capture_output=True).returncode:
        return None
    vectors = [
        f"{name} <- c({','.join(map(repr, column[:PEER].tolist()))})"
        for name, column in zip("xyz", columns, strict=False)
    ]
    loop = f"for (i in 1:{PEER}) suppressMessages({call})"
    script = "\n".join([command[-1], *vectors, loop, f"cat(system.time({loop})[3])"])

    def run() -> Seconds:
        done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
        done.check_returncode()
        return Seconds(done.stdout)

    return run


def _against_bayesfactor(rng: np.random.Generator) -> Iterator[Case]:
    n, groups = rng.integers(5, 1000, OWN), rng.integers(2, 8, OWN)
    t, f = rng.normal(0, 2, OWN), 2 * rng.f(groups - 1, groups * (n - 1))
    case = functools.partial(Case, count=OWN, peer_count=PEER)
    yield case(
        "f_test.log_b01, 10⁵ values, each its own design",
        lambda: f_test.log_b01(f, n=n, df1=groups - 1, df2=groups * (n - 1)),
        "BayesFactor::oneWayAOV.Fstat",
        in_r("oneWayAOV.Fstat(x[i], y[i], z[i], rscale = 1)", f, n, groups),
        target=500,
    )
    yield case(
        "t_one_sided.log_b01, 10⁵ values, each its own n",
        lambda: t_one_sided.log_b01(t, n=n),
        "BayesFactor::ttest.tstat",
        in_r("ttest.tstat(x[i], y[i], nullInterval = c(0, Inf), rscale = 1)", t, n),
        target=50,
    )


def _against_plain_formulas(rng: np.random.Generator) -> Iterator[Case]:
    # Freeing a large block makes glibc keep the peers' temporary arrays mapped: their best case.
    np.ones(3 * MANY)
    n = int(rng.integers(10, 500))
    u, z, f = 2 * n, rng.normal(0, 2, MANY), rng.f(3, n, MANY)
    total, counts = rng.gamma(n, size=MANY), rng.binomial(n, 0.4, MANY)
    w = np.sqrt(u / (1 + u))

    def case(
        model: ModuleType, x: np.ndarray, plain: Callable[[], object], **design: float
    ) -> Case:
        name = f"{model.__name__.rpartition('.')[2]}.log_b01, 10⁶ values"
        ours = functools.partial(model.log_b01, x, **design)
        return Case(name, ours, "the plain NumPy formula", plain, MANY, MANY, target=1 / 3)

    yield case(z_two_sided, z, lambda: np.log1p(u) / 2 - u * z**2 / (2 * (1 + u)), n=n)
    yield case(
        z_one_sided,
        z,
        lambda: np.log((1 + u) / 4) / 2 - (w * z) ** 2 / 2 - np.log(special.ndtr(w * z)),
        n=n,
    )
    yield case(
        zellner_g,
        f,
        lambda: (n + 3) / 2 * np.log(1 + u * n / (n + 3 * f)) - n / 2 * np.log(1 + u),
        df1=3,
        df2=n,
        g=u,
    )
    yield case(
        exponential_rate,
        total,
        lambda: (2 + n) * np.log(1 + total) - total - special.gammaln(2 + n),
        n=n,
        rate0=1,
        prior_shape=2,
        prior_rate=1,
    )
    yield case(
        binomial,
        counts,
        lambda: n * np.log(0.5) - special.betaln(1 + counts, 1 + n - counts),
        n=n,
        p0=0.5,
    )
    yield case(
        poisson_rate,
        counts,
        lambda: (2 + counts) * np.log(1 + n) - n - special.gammaln(2 + counts),
        exposure=n,
        rate0=1,
        prior_shape=2,
        prior_rate=1,
    )


def _against_lambdify(rng: np.random.Generator) -> Iterator[Case]:
    """Every closed form of the catalogue, at its example design."""
    for derivation in catalogue_derivations():
        if derivation.log_b01.has(sympy.Integral):
            continue
        module = import_module(f"symcep.generated.{derivation.name}")
        design = module.INFO.example
        x = spread_statistics(module, rng, MANY)
        try:
            plain = np.errstate(all="ignore")(plain_function(derivation, "log_b01", design))
            plain(x[:2])
        except UNUSABLE:
            continue
        ours = functools.partial(module.log_b01, x, **design)
        name = f"{derivation.name}.log_b01, 10⁶ values at the example design"
        yield Case(
            name, ours, "sympy.lambdify", functools.partial(plain, x), MANY, MANY, target=1 / 3
        )
