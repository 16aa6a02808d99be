"""The text of generated modules: tidy, repeatable, self-contained and safe with any names."""

import copy
import importlib.util
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from sympy import Eq, Symbol, sqrt
from sympy.stats import Normal

from symcep import Model, runtime
from symcep.derivations import uniform_pareto
from symcep.emit.module import INTERFACE, render_module
from symcep.symbolic.engine import derive_record
from tests.runtime import module

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).parent / "version1"
TITLE = 'a "b" \'c\' """ \\N \\ \n{{ 7 }} %s \x00 \u2028 漢字 ' + "long " * 40 + "x" * 120 + '\\"'


def awkward_model(statistic, effect, size, variance):
    z, d = Symbol(statistic, real=True), Symbol(effect, real=True)
    n, k = Symbol(size, positive=True, integer=True), Symbol(variance, positive=True)
    return Model(
        "awkward",
        data=Normal(z, sqrt(n) * d, 1),
        null=Eq(d, 0),
        alternative=Normal(d, 0, sqrt(k)),
        defaults={k: 40 / n},
        title=TITLE,
        question=TITLE[::-1],
        citation='"',
    )


NAMES = [
    ("lambda", "σ", "np", "gamma"),
    ("r", "design", "b", "effect"),
    ('z"""\\', "n_{1}", "l", "probability"),
    ("test", "lambda_", "lambda", "float"),
]


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    loaded = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return loaded


def run(*arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, cwd=ROOT
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    records = [derive_record(awkward_model(*names)) for names in NAMES]
    sources = {f"awkward{place}": render_module(record) for place, record in enumerate(records)}
    sources["alone"] = render_module(derive_record(uniform_pareto.model), standalone=True)
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source, encoding="utf-8")
    return folder


@pytest.mark.parametrize("place", range(len(NAMES)))
def test_users_names_and_text_stay_as_they_are(folder, place):
    m = load(folder / f"awkward{place}.py")
    assert (m.INFO.title, m.INFO.question, m.INFO.statistic) == (
        TITLE,
        TITLE[::-1],
        NAMES[place][0],
    )
    size, variance = (parameter.name for parameter in m.INFO.parameters)
    assert m.test(1.96, **{size: 20}).error_probability == pytest.approx(0.495708808824)
    design = {size: 20, variance: 2}
    assert copy.deepcopy(m.test(3, **design)).decision == "reject"
    assert m.psi([0.5, 1], **design) == pytest.approx([3.614673, 3.259615])
    assert m.region([0.5, 1], **design).lower.shape == (2, 2)
    assert m.cdf0_inverse(0.02223422, **design) == pytest.approx(0.5)
    assert m.probability(m.critical(**design).no_decision, 0.5, **design) == pytest.approx(0.243438)


def test_the_linter_and_the_formatter_have_nothing_to_say(folder):
    pytest.importorskip("ruff")
    run("-m", "ruff", "check", "--no-cache", "--config", "pyproject.toml", folder)
    run("-m", "ruff", "format", "--no-cache", "--diff", "--config", "pyproject.toml", folder)


def test_a_module_imports_nothing_heavy():
    script = (
        "import sys; from symcep.generated import t_two_sided as t; t.test(2, n=9).critical.c\n"
        "print(sorted({'sympy', 'mpmath', 'scipy.optimize', 'scipy.stats'} & set(sys.modules)))"
    )
    assert run("-c", script).strip() == "[]"


def test_a_module_for_a_newer_runtime_says_so(folder):
    assert INTERFACE == runtime.INTERFACE
    source = (folder / "awkward0.py").read_text(encoding="utf-8")
    newer = source.replace(f"require_interface({INTERFACE})", f"require_interface({INTERFACE + 1})")
    with pytest.raises(ImportError, match="upgrade symcep"):
        exec(newer.replace("    Kernel,", "    Invented,"), {})


def test_modules_stored_at_version_one_of_the_interface_still_work():
    # These files stand for those that users keep: never regenerate them.
    t_test, binomial = (load(STORED / f"{name}.py") for name in ("t_two_sided", "binomial"))
    result = t_test.test([4.0621277, 0.1], n=10)
    assert list(result.decision) == ["reject", "accept"]
    assert [result.b01[0], result.a[0]] == pytest.approx([0.05430294, 2.602253])
    assert binomial.critical(n=10, p0=0.5).gamma == pytest.approx(281 / 385)
    for m, design in ((t_test, {"n": 10}), (binomial, {"n": 10, "p0": 0.5})):
        fresh = module(m.INFO.name)
        for name in ("m0", "m1", "log_b01_slope", "statistic_cdf0", "statistic_sf1", "cdf1"):
            assert getattr(m, name)(2, **design) == pytest.approx(getattr(fresh, name)(2, **design))
        assert m.cdf(2, 0.3, **design) == pytest.approx(fresh.cdf(2, 0.3, **design))
        assert m.prior_density(0.3, **design) == pytest.approx(fresh.prior_density(0.3, **design))


def test_modules_stored_at_version_two_of_the_interface_still_work():
    for name in ("t_one_sided", "poisson_rate"):
        stored, fresh = load(STORED.with_name("version2") / f"{name}.py"), module(name)
        design = fresh.INFO.example
        assert stored.a(**design) == pytest.approx(fresh.a(**design), rel=1e-10)
        for function in ("m0", "m1", "log_b01", "log_b01_slope", "statistic_cdf1"):
            expected = getattr(fresh, function)(2, **design)
            assert getattr(stored, function)(2, **design) == pytest.approx(expected, rel=1e-10)


def test_results_pickled_by_the_first_release_still_open():
    single, batch, critical, region = pickle.loads((STORED / "results.pickle").read_bytes())
    assert (single.decision, round(single.a, 5)) == ("reject", 3.25962)
    assert batch.decision.tolist() == ["accept", "no decision", "reject"]
    assert batch.pvalue[0] == pytest.approx(1)
    assert str(critical.accept) == "{5}"
    assert region.contains(1.9).tolist() == [True, False]
