"""A standalone module holds what its model needs, and gives what the ordinary module gives."""

import inspect
import pickle
import re
import subprocess
import sys
from functools import cache
from importlib import import_module

import numpy as np
import pytest

from symcep.emit.module import load_module, render_module
from symcep.runtime import module_from_source
from symcep.symbolic.engine import derive_record

# Elementary, with a normal tail, discrete, with atoms and a sample, and with an integral.
KINDS = ["exponential_pair", "z_one_sided", "binomial", "uniform_pareto", "t_two_sided"]
POINTS = np.array([0.0, 1, 3])


@cache
def record(name):
    return derive_record(import_module(f"symcep.derivations.{name}").model)


@cache
def source(name):
    return render_module(record(name), standalone=True)


def shown(value):
    """All that a caller can read of a value, as text."""
    if isinstance(value, np.ndarray | float | int | str | tuple | dict):
        return repr(value)
    fields = (name for name in dir(value) if name[0] != "_")
    found = {name: outcome(lambda name=name: getattr(value, name), repr) for name in fields}
    return {name: text for name, text in found.items() if not re.search(" at 0x|<bound", text)}


def outcome(call, show=shown):
    try:
        return show(call())
    except ValueError as error:
        return str(error)


def outcomes(module):
    design = module.INFO.example
    arguments = {"b": [0.5, 1.2], "probability": [1e-30, 0.4], "effect": 0.6}
    arguments |= {"region": module.region(1, **design), "observations": [0.5] * 5}
    for name, function in vars(module).items():
        parameters = inspect.signature(function).parameters if inspect.isfunction(function) else {}
        if name[0] != "_" and "design" in parameters and ".Design" in str(parameters["design"]):
            needed = [p.name for p in parameters.values() if p.default is p.empty][:-1]
            given = [arguments.get(parameter, POINTS) for parameter in needed]
            yield name, outcome(lambda f=function, given=given: f(*given, **design))
    yield "far out", outcome(lambda: module.log_b01([1e200, 1e-200], **design))
    yield "misspelt", outcome(lambda: module.test(1, **design, nn=1))


@pytest.mark.parametrize("name", KINDS)
def test_every_function_agrees_with_the_ordinary_module(name):
    ordinary = module_from_source(name, render_module(record(name)))
    expected = dict(outcomes(ordinary))
    assert len(expected) > 30
    assert dict(outcomes(module_from_source(name, source(name)))) == expected


def test_it_holds_only_what_its_model_reaches():
    parts = [
        "class NormalLaw",
        "class StudentLaw",
        "class BetaLaw",
        "def log_rising",
        "def integrate",
    ]
    held = {name: [part for part in parts if part in source(name)] for name in KINDS}
    assert held["exponential_pair"] == held["uniform_pareto"] == []
    assert held["z_one_sided"][:1] == ["class NormalLaw"]
    assert "class StudentLaw" not in held["z_one_sided"] + held["binomial"]
    assert "def integrate" in held["t_two_sided"]
    assert "def scanned_turns" not in source("t_two_sided")


def test_it_leaves_no_name_undefined_unused_or_defined_twice(tmp_path):
    pytest.importorskip("ruff")
    for name in KINDS:
        (tmp_path / f"{name}.py").write_text(source(name), encoding="utf-8")
    options = ["--isolated", "--no-cache", "--select=F401,F811,F821", "--ignore-noqa"]
    command = [sys.executable, "-m", "ruff", "check", *options, str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_it_needs_only_numpy_and_scipy_and_its_results_pickle(tmp_path):
    (tmp_path / "alone.py").write_text(source("t_two_sided"), encoding="utf-8")
    script = (
        "import pickle, sys; sys.modules.update(symcep=None, sympy=None, mpmath=None)\n"
        "import alone, numpy\n"
        "result = pickle.loads(pickle.dumps(alone.test(numpy.linspace(0, 3, 50_000), n=10)))\n"
        "sys.stdout.buffer.write(pickle.dumps([result.log_b01[-1], result.a[0]]))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    expected = [load_module(record("t_two_sided")).log_b01(3, n=10), 2.602253]
    assert pickle.loads(done.stdout) == pytest.approx(expected)
