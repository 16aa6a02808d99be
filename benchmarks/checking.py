"""The self-check, the public formulas and `symcep check`."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sympy import Expr, Rational

import symcep
from benchmarks.harness import Case, run_symcep
from symcep.verify import verified


def _psi(formula: Expr, rng: np.random.Generator) -> object:
    numbers = {"n": int(rng.integers(5, 500)), "k": 2, "delta": 0, "p": 1, "b": Rational(1, 2)}
    return formula.subs({symbol: numbers[symbol.name] for symbol in formula.free_symbols}).evalf(30)


def cases(rng: np.random.Generator) -> Iterator[Case]:
    for name in ("binomial", "z_two_sided", "f_test"):
        yield Case(f"self-check, {name}", partial(verified, symcep.derive(name).record))
    for name in ("z_two_sided", "multisample"):
        yield Case(f"psi.subs().evalf(30), {name}", partial(_psi, symcep.derive(name).psi, rng))
    seed = rng.integers(10**6)
    yield Case(
        "symcep check binomial",
        partial(run_symcep, "check", "binomial", "--designs", 0, "--seed", seed),
    )
