"""Vector models as users write them: their formulas, checks, documents and refusals."""

import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sympy import Eq, Integral, Rational
from sympy import stats as laws
from sympy.stats import Beta, Binomial, Poisson

import symcep
from symcep import Derivation, Dirichlet, Model, ModelError, Multinomial
from symcep.emit.module import render_module
from tests.vectors.support import CASES, derived, k, n, p, p1, p2, p3, q, x1, x2, x3


@pytest.mark.parametrize("name", CASES)
def test_the_bayes_factor_is_that_of_quadrature(name):
    _, at, b01 = CASES[name]
    d, expected = derived(name), math.log(b01())
    design = d.module.INFO.example
    assert d.module.log_b01(at, **design) == pytest.approx(expected, abs=1e-8)
    assert d.value("log_b01", at=at, **design) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "samples", "expected"),
    [
        ("two_samples", ([0, 1, 1], [1, 1, 1]), [2, 3]),
        ("normal_sample", ([1, 2, 6],), [3, 14]),
        ("pareto_sample", ([2, 4, 8, 2],), [2, math.log(8)]),
        ("uniform_sample", ([0.2, -0.4, 0.7, 0],), [-0.4, 0.7]),
    ],
)
def test_samples_reduce_to_their_statistics(name, samples, expected):
    assert derived(name).module.statistic(*samples) == pytest.approx(expected)


def test_a_law_that_numpy_lacks_is_drawn_from_its_density():
    drawn = derived("own_densities").module.simulate(1, 20_000)
    for counts, shapes in zip(drawn.T, ((2, 1), (1, 3)), strict=True):
        expected = stats.betabinom.pmf(range(9), 8, *shapes) * len(counts)
        assert stats.chisquare(np.bincount(counts.astype(int)), expected).pvalue > 1e-3
    least, most = derived("uniform_sample").module.simulate(0, 4000).T
    assert stats.kstest(least, stats.beta(1, 4, -1, 2).cdf).pvalue > 1e-3
    assert stats.kstest(most - least, stats.beta(3, 2, 0, 2).cdf).pvalue > 1e-3


def test_an_order_between_two_rates_leaves_no_integral():
    assert not derived("larger_rate").log_b01.has(Integral)


def test_the_posterior_is_the_conjugate_one():
    density = symcep.derive("two_binomials").posterior
    values = {"x1": 3, "x2": 5, "n1": 7, "n2": 6, "prior_a": 2, "prior_b": 1, "p1": 0.3, "p2": 0.8}
    found = density.subs({symbol: values[symbol.name] for symbol in density.free_symbols})
    assert float(found) == pytest.approx(stats.beta.pdf([0.3, 0.8], [5, 7], [5, 2]).prod())


@pytest.mark.parametrize("name", ["hardy_weinberg", "count_and_total"])
def test_the_self_check_passes_and_the_document_draws_the_regions(name):
    d = derived(name)
    assert {step.status for step in d.steps} <= {"proved", "checked"}
    assert "The three regions of the test" in d.document()
    assert "prior average" in " ".join(d.document("text").split())


def test_the_self_check_catches_a_wrong_marginal():
    record = derived("k_binomials").record
    m0, m1 = record.log_marginals
    wrong = replace(record, log_marginals=(m0 + 1, m1), log_b01=record.log_b01 + 1)
    with pytest.raises(ModelError, match="fails its own check"):
        Derivation(wrong).checked()


def test_a_standalone_module_needs_no_symcep(tmp_path):
    source = render_module(symcep.derive("contingency").record, standalone=True)
    (tmp_path / "alone.py").write_text(source, encoding="utf-8")
    script = "import sys; sys.modules['symcep'] = None; import alone\n"
    script += "print(alone.a(n=[20, 25], columns=3))"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == pytest.approx(2.301477205, rel=1e-8)


_PAIR = [Binomial(x1, n, p), Binomial(x2, n, q)]
_TIED, _FREE = [Eq(p, q), Beta(p, 1, 1)], [Beta(p, 1, 1), Beta(q, 1, 1)]
_CELLS, _FLAT = Multinomial([x1, x2, x3], n, [p1, p2, p3]), Dirichlet([p1, p2, p3], 1)


@pytest.mark.parametrize(
    ("data", "null", "alternative", "cause"),
    [
        (_PAIR, Eq(p, q), _FREE, "give it a value or a prior in `null`"),
        (_PAIR, _FREE, _FREE, "identical"),
        (_PAIR, [Eq(q * (1 - q), p), Beta(p, 1, 1)], _FREE, "does not give q one value"),
        ([Binomial(x2, x1, q), Binomial(x1, n, p)], _TIED, _FREE, "list x1 before it"),
        ([Binomial(x1, n, p), Binomial(x1, n, q)], _TIED, _FREE, "share one name"),
        ([Binomial(x1, n, p), Eq(x2, 2 * Poisson(k, q))], _TIED, _FREE, "continuous law"),
        (_CELLS, [Eq(c, Rational(3, 10)) for c in (p1, p2, p3)], _FLAT, "add up to 9/10"),
        (laws.Multinomial("X", n, p1, p2, p3), Eq(p1, q), _FLAT, "Use symcep.Multinomial"),
    ],
)
def test_a_refusal_names_the_cause(data, null, alternative, cause):
    with pytest.raises(ModelError, match=cause):
        symcep.derive(Model("mistaken", data=data, null=null, alternative=alternative))
