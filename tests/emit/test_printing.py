"""The text of a kernel."""

import subprocess
import sys

import numpy as np
import pytest
from sympy import Add, Function, Mul, Symbol, besselj, log, oo, symbols

from symcep.emit.numpy import kernel_source
from symcep.symbolic.nodes import LogIntegral
from tests.numerics.support import assert_logs_close, compiled

NAMES = ["lambda", "σ", "sigma", "np", "xp", "at", "n_{1}", "l", "u", "exp", "_k", "2", "a b\n'''#"]


def awkward():
    y, arguments = Symbol("y", positive=True), [Symbol(name, positive=True) for name in NAMES]
    rate = Add(*(index * argument for index, argument in enumerate(arguments, 1)))
    return LogIntegral(-rate * y, y, 0, oo, [1 / a for a in arguments]) + log(
        Mul(*arguments)
    ), arguments


def test_names_stay_names():
    formula, arguments = awkward()
    values = np.arange(2.0, len(NAMES) + 2)
    expected = np.log(values.prod() / (values @ np.arange(1, len(NAMES) + 1)))
    assert_logs_close(compiled(formula, *arguments)(*values), expected)


def test_long_formulas_need_no_formatting():
    pytest.importorskip("ruff")
    header = "from symcep.runtime import Arithmetic, Kernel, Real, Staged, StagedTerms, Work\n\n\n"
    source = kernel_source("_a_rather_long_name_for_a_kernel", *awkward())
    source = f"{header}# fmt: off\n{source}\n# fmt: on\n"
    for command in (["check"], ["format", "--diff"]):
        options = ["--isolated", "--line-length=100", "-"]
        done = subprocess.run(
            [sys.executable, "-m", "ruff", *command, *options],
            input=source,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout


def test_what_has_no_numerical_form_is_named():
    x, y = symbols("x y")
    for formula, cause in [(besselj(1, x), "besselj"), (Function("f")(x), "f"), (x + y, "holds y")]:
        with pytest.raises(ValueError, match=cause):
            kernel_source("_k", formula, [x])
