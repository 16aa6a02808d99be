"""Plans for a vector statistic, at given true parameters."""

import json

import numpy as np
import pytest
from scipy import special, stats

import symcep
from symcep.cli import main


def chance_to_reject(n, p1, p2):
    """For two binomials with uniform priors, the chance that B is at most 1/19."""
    x = np.arange(n + 1)
    total, apart = x[:, None] + x, special.betaln(1 + x, 1 + n - x)
    levels = special.betaln(1 + total, 1 + 2 * n - total) - apart[:, None] - apart
    return stats.binom.pmf(x, n, p1) @ (levels <= -np.log(19)) @ stats.binom.pmf(x, n, p2)


@pytest.mark.parametrize("effect", [(0.2, 0.7), (0.3, 0.5)])
def test_the_first_size_that_reaches_the_power(effect):
    found = symcep.plan("proportions_test", effect=effect)
    chances = [chance_to_reject(n, *effect) for n in range(1, found.n + 1)]
    assert max(chances[:-1]) < 0.8 <= chances[-1] == pytest.approx(found.probability)
    assert "averaged over the prior" in repr(found)


def test_a_large_study_is_planned_by_simulation_and_says_so():
    found = symcep.plan("two_binomials", effect={"p1": 0.01, "p2": 0.0105})
    rng, n = np.random.default_rng(1), found.n
    counts = rng.binomial(n, [0.01, 0.0105], (20_000, 2))
    tested = symcep.proportions_test(counts[:, 0], n, counts[:, 1], n, level=0.05)
    assert tested.rejected.mean() == pytest.approx(0.8, abs=0.015)
    assert found.simulated and "simulated" in repr(found)


def test_the_chances_for_counts_in_categories():
    truth, outcomes = (
        [0.6, 0.3, 0.1],
        [(i, j, 20 - i - j) for i in range(21) for j in range(21 - i)],
    )
    found = symcep.decision_probabilities("multinomial_test", n=20, p=[1 / 3] * 3, effect=truth)
    rejected = symcep.multinomial_test(outcomes).rejected
    assert found.at_effect.reject == pytest.approx(
        stats.multinomial.pmf(outcomes, 20, truth) @ rejected
    )


@pytest.mark.parametrize(("effect", "cause"), [(0.1, "each of p1, p2"), ((0.1, 1.2), "p2 < 1")])
def test_a_wrong_truth_is_named(effect, cause):
    with pytest.raises(ValueError, match=cause):
        symcep.plan("proportions_test", effect=effect)


def test_the_command_reads_lists_of_probabilities(capsys):
    with pytest.raises(SystemExit):
        main(["plan", "multinomial_test", "p=1/2,1/2", "--effect", "0.2,0.8", "--json"])
    assert json.loads(capsys.readouterr().out)["n"] == symcep.plan("binomtest", effect=0.2).n
