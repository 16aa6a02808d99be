"""`value`, `table` and `check` for vector statistics."""

import random
from collections import defaultdict
from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pytest
from scipy import special, stats

import symcep
from symcep.cli import main
from symcep.precise import problem_of
from symcep.precise.vectors import trellis
from symcep.values import settled_values
from tests.vectors.support import derived


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        with pytest.raises(SystemExit) as stop:
            main([*words[0].split(), *words[1:]])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status else out

    return run


def critical_values(outcomes):
    """r and a from each outcome's (m0, m1), by the definition."""
    atoms = defaultdict(lambda: np.zeros(2, object))
    for null, other in outcomes:
        atoms[null / other] += (null, other)
    low, high = sorted(b for b in atoms if b <= 1), sorted(b for b in atoms if b > 1)[::-1]
    used = np.cumsum([atoms[b][1] for b in low]), np.cumsum([atoms[b][0] for b in high])
    limit = min(masses[-1] for masses in used)
    deciding = (
        np.array(side)[masses <= limit] for side, masses in zip((low, high), used, strict=True)
    )
    return [side[-1] if len(side) else None for side in deciding]


@pytest.mark.parametrize("seed", range(6))
def test_two_binomials_against_every_outcome_in_fractions(seed):
    n1, n2 = (random.Random(seed + i).randint(4, 16) for i in (0, 50))
    total, flat = n1 + n2, Fraction(1, (n1 + 1) * (n2 + 1))
    outcomes = [
        (Fraction(comb(n1, x) * comb(n2, y), comb(total, x + y) * (total + 1)), flat)
        for x, y in product(range(n1 + 1), range(n2 + 1))
    ]
    for name, expected in zip("ra", critical_values(outcomes), strict=True):
        found = symcep.derive("two_binomials").value(name, digits=40, n1=n1, n2=n2)
        assert abs(found * expected.denominator - expected.numerator) < 1e-14 * expected.numerator


@pytest.mark.parametrize(
    ("model", "design", "a", "no_decision0"),
    [
        ("multinomial", {"n": 30, "p0": ["1/3"] * 3}, 3.570553781, 0.1593299391),
        ("contingency", {"n": [20, 25], "columns": 3}, 2.301477205, 0.1388605691),
    ],
)
def test_values_of_the_law(model, design, a, no_decision0):
    requests = [("a", None), ("no_decision0", None)]
    found = problem_of(symcep.derive(model).record, requests, design).values(9)
    assert [float(x.number) for x in found] == pytest.approx([a, no_decision0], rel=1e-8)


def test_unbounded_counts_agree_with_the_module_and_with_a_plain_sum():
    d = derived("two_rates")
    x, y = np.ogrid[:150, :150]
    m0 = stats.nbinom.pmf(x + y, 2, 2 / 5) * stats.binom.pmf(x, x + y, 1 / 3)
    m1 = stats.nbinom.pmf(x, 2, 2 / 3) * stats.nbinom.pmf(y, 2, 1 / 2)
    assert d.value("cdf1", at=0.8, digits=12) == pytest.approx(m1[m0 <= 0.8 * m1].sum(), rel=1e-11)
    assert [d.value(name) for name in "ra"] == pytest.approx([d.module.r(), d.module.a()], 1e-12)


def test_pairs_with_a_continuous_component():
    line = symcep.derive("line_against_plane")
    assert line.value("u_star", sigma=1, digits=10) == pytest.approx(0.4666226358, rel=1e-9)
    mixed = derived("count_and_total")
    assert mixed.value("a", digits=10) == pytest.approx(mixed.module.a(), rel=1e-9)


def test_a_pair_whose_bayes_factor_is_constant_on_a_line():
    """Given the first component, B is above 1 while the second is within a known distance of 0."""

    def chance(first):
        variance = 1 + first**2
        return special.erf(np.sqrt(variance * np.log(variance) / 2) / abs(first))

    found = derived("regression_on_the_first").value("sf0", at=1, digits=9)
    assert found == pytest.approx(2 * stats.norm.expect(chance, lb=0), rel=1e-7)


def test_the_command_line_takes_vectors_and_tables(run):
    assert run("value two_binomials b01 n1=2 n2=2 --at 2,0 --fraction") == "3/10\n"
    table = run("value contingency log_b01 n=20,25 --digits 9 --at", "10, 5, 5; 4, 8, 13")
    assert table == "-1.34253624\n"
    rows = run("table two_binomials b01 n1=2 n2=2 --digits 2 --jobs 1 --at", "2,0 0:1,1")
    assert rows.splitlines() == [
        'n1,n2,"x1,x2",b01',
        *(f'2,2,"{at}",{b}' for at, b in (("2,0", 0.3), ("0,1", 0.9), ("1,1", 1.2))),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("two_binomials b01 n1=5 n2=5 --at 1,2,3", "must have 2 components, not 3"),
        ("two_binomials b01 n1=5 n2=5 --at 7,1", "x1 must be a whole number from 0 to 5"),
        ("two_binomials a n1=1e7 n2=1e7", "too many outcomes"),
        ("multinomial b01 n=7 p0=1/2,1/2 --at 1,2", "must add up to n = 7, not 3"),
        ("multinomial a n=7 p0=0.5,0.4", "must add up to 1, not 0.9"),
        ("multinomial b01 n=6 p0=1/2,1/2 --at 1,2,3", "k is 2 in p0, but 3 in the statistic"),
        ("contingency b01 n=3,0 --at 1,2;0,0", "needs n >= 1"),
        ("contingency b01 n=3,3 --at 1,2;3", "as many in each row"),
    ],
)
def test_bad_input_is_named(run, line, cause):
    assert cause in run(f"value {line}", status=2)


def test_check_simulates_the_long_run(run):
    report = run("check contingency n=6,9 --draws 4000 --jobs 1")
    assert "Error rates in 4000 simulated trials" in report
    assert "undecided" not in report and report.endswith("No check failed.\n")


def test_the_module_picks_out_the_atoms_of_a_lattice_too_large_to_list(monkeypatch):
    record, requests = symcep.derive("contingency").record, [("r", None), ("a", None)]
    design = {"n": [6, 9], "columns": 3, "prior_a": "1/2", "prior_odds10": 2}
    listed = settled_values(record, requests, design, 40)
    monkeypatch.setattr(trellis, "MOST_OUTCOMES", 10)
    assert [x.text for x in settled_values(record, requests, design, 40)] == [
        x.text for x in listed
    ]
