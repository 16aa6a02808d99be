"""The text of a module's formulas."""

import re
import subprocess
import sys

import numpy as np
import pytest
from sympy import Add, Function, Mul, S, Symbol, besselj, log, oo, sqrt, symbols, sympify

from symcep.derivations import anova
from symcep.emit.documents.typesetter import named_parts
from symcep.emit.module import render_module
from symcep.emit.numpy import kernel_source
from symcep.emit.source import formula_lines
from symcep.symbolic.engine import derive_record
from symcep.symbolic.nodes import LogIntegral
from symcep.symbolic.nodes.table import BesselI, BesselK
from symcep.symbolic.products import Large
from tests.numerics.support import assert_logs_close, compiled, mp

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


@pytest.mark.parametrize(
    ("formula", "expected"),
    [(Large(S(39)) / 39, 1), (7 / Large(S(100)), 0.07), (2 ** (Large(S(30)) / 10), 8)],
    ids=str,
)
def test_a_number_that_is_held_back_keeps_its_value(formula, expected):
    x = Symbol("x", positive=True)
    assert_logs_close(compiled(log(x + formula), x)(1.0), np.log(1 + expected))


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


def test_a_module_reads_like_its_document():
    record = derive_record(anova.model)
    source, names = render_module(record), named_parts(record)
    assert names
    for name in names:
        assert re.search(rf"^ +{name} = [^\n]+\n(?s:.*?)return at", source, re.MULTILINE)
    assert "xi = exp(log_xi), and log_xi runs over the real line" in source
    assert not re.search(r"\b[a-z_]+_\d+\b|work=\d", source)


def test_a_long_formula_in_a_docstring_breaks_at_operators():
    text = " + ".join(f"alpha_{i}**2*exp(-x/(beta_{i} - 1))" for i in range(12))
    lines = formula_lines(f"B = {text}", 4).split("\n" + " " * 8)
    assert " ".join(lines) == f"B = {text}"
    assert all(line.startswith("+ alpha") and len(line) <= 92 for line in lines[1:])


@pytest.mark.parametrize("part", ["k*n", "k*n + 1", "sqrt(k)*x", "(x + k)/n"])
def test_named_parts_change_no_value(part):
    x, k, n = arguments = symbols("x k n", positive=True)
    formula = log(k * n + 1 + x) + sqrt(k * n) * x / (k * n + 1) - ((x + k) / n) ** 3
    abbreviations = {sympify(part, {"x": x, "k": k, "n": n}): "h"}
    kernel = compiled(formula, *arguments, abbreviations=abbreviations)
    assert_logs_close(kernel(0.7, 2.0, 3.0), formula.subs({x: 0.7, k: 2, n: 3}))


def test_a_literal_of_thousands_of_digits():
    x = Symbol("x", positive=True)
    # SymPy may ask whether a number or its neighbours are prime, which for this one is quick.
    kernel = compiled(log(x + 5**25_000), x)
    assert_logs_close(kernel(2.0), 25_000 * mp.log(5))


def test_a_function_that_the_runtime_lacks_is_printed_from_its_definition():
    x, order = symbols("x order", positive=True)
    kernel = compiled(log(BesselK(order, x)) + log(BesselI(order, x)), x, order)
    assert_logs_close(kernel(3.0, 200.0), mp.log(mp.besselk(200, 3) * mp.besseli(200, 3)))
