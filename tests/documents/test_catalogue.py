"""A reader can run each test of the catalogue from its committed document alone."""

import doctest
import re
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import mpmath
import pytest
import sympy as sp

from symcep import catalogue
from tests.catalogue import SCALARS
from tests.documents.reader import definitions, in_unicode, inline_equations, read


def committed(name):
    module = import_module(f"symcep.generated.{name}")
    return module, Path(module.__file__).with_suffix(".tex").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", catalogue.names())
def test_the_worked_example_runs(name, monkeypatch):
    module, tex = committed(name)
    monkeypatch.setitem(sys.modules, name, module)
    listing = re.search(r"\\begin\{verbatim\}(.*)\\end\{verbatim\}", tex, re.DOTALL)[1]
    example = doctest.DocTestParser().get_doctest(listing, {}, name, None, None)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 3)


@pytest.mark.parametrize("name", SCALARS)
def test_the_printed_bayes_factor_gives_the_printed_number(name):
    tex = in_unicode(committed(name)[1])
    equations = definitions(tex)
    opening = re.search(r"Suppose that(.*?)Then\s\$B\s=\s([\d.]+)\$", tex, re.DOTALL)
    given = inline_equations(opening[1])
    letters = {x: sp.Symbol(f"x{i}", positive=True) for i, x in enumerate([*"ξτVgθdpλρ", "U_{d}"])}
    letters |= {letter: sp.Rational(value.replace("−", "-")) for letter, value in given.items()}
    t = next(iter(given))
    names = [
        left
        for left in equations
        if re.fullmatch(r"(ν_\{\d\}|[a-zA-Z]|([hLv]|g_\{1\})\(.\))", left)
    ]
    # A name may be defined after another that uses it.
    for left in 2 * [left for left in names if left not in given]:
        with suppress(KeyError, TypeError, AssertionError, StopIteration):
            letters[left] = read(equations[left], letters)
    reciprocal = rf"\frac{{1}}{{B({t})}}"
    formula = read(equations.get(f"B({t})") or equations[reciprocal], letters)
    formula = formula.replace(sp.Sum, lambda *arguments: sp.Sum(*arguments).doit())
    with mpmath.workdps(10):
        value = float(sp.lambdify([], formula, "mpmath")())
    assert (1 / value if reciprocal in equations else value) == pytest.approx(
        float(opening[2]), rel=6e-4
    )
