"""Holding a sequential design against simulated studies."""

import numpy as np
import pytest


def stopped(test, log_b01):
    """The stopped log B and size of each row of log B at the looks."""
    with np.errstate(divide="ignore"):
        stops = (log_b01 <= np.log(test.stop_below)) | (log_b01 >= np.log(test.stop_above))
    stops[:, -1] = True
    last = stops.argmax(axis=1)
    return log_b01[np.arange(len(last)), last], test.looks[last]


def check_chances(test, truth, log_b01, sizes):
    """To four standard errors."""
    assert abs(sizes.mean() - test.expected_n[truth]) < 4 * sizes.std() / sizes.size**0.5
    decisions = test.decide(log_b01)[0]
    for name, chance in vars(getattr(test.probabilities, truth)).items():
        error = np.sqrt((chance * (1 - chance) + 1 / sizes.size) / sizes.size)
        assert np.mean(decisions == name.replace("_", " ")) == pytest.approx(chance, abs=4 * error)


def check_reports(test, null, alternative, rng):
    """The reported error is the long-run rate of errors, given the stopped log B of each side."""
    # Among the studies that report about the same error, that share of the decisions is wrong.
    decisions, errors = test.decide(np.concatenate([null, alternative]))
    true_null = np.arange(decisions.size) < null.size
    wrong = np.where(true_null, decisions == "reject", decisions == "accept")
    for decision in ("reject", "accept"):
        made = rng.permutation(np.flatnonzero(decisions == decision))
        for part in np.array_split(made[np.argsort(errors[made].round(9), kind="stable")], 4):
            assert abs(wrong[part].sum() - errors[part].sum()) < 4 * errors[part].sum() ** 0.5 + 1

    if test.gamma is None:
        # The frequentist reading: under H0 alone, within a band of S, that share rejects.
        b, low, high = np.exp(null), test.stop_below / 1.5, test.stop_below * 0.95
        partners = np.quantile(b, 1 - test.cdf1([high, low]))
        rejections = b[(b > low) & (b <= high)]
        total = rejections.size + ((b > partners[0]) & (b <= partners[1])).sum()
        reported = np.mean(rejections / (1 + rejections))
        assert rejections.size > 200
        assert rejections.size / total == pytest.approx(reported, rel=4 / rejections.size**0.5)
