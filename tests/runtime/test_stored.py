"""What users stored with 0.2.0. These files stand for theirs: never regenerate them."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parent / "version2"


def test_pickled_results_open_whole():
    single, batch, critical, atoms, region = pickle.loads((STORED / "results.pickle").read_bytes())
    assert (single.decision, single.rejected, round(single.a, 5)) == ("reject", True, 3.25962)
    assert str(single.critical.accept) == "[-1.17648, 1.17648]"
    assert batch.decision.tolist() == [["accept", "no decision", "reject"]] * 2
    assert batch.pvalue[0, 0] == pytest.approx(1)
    assert (str(critical.accept), critical.gamma) == ("{5}", pytest.approx(281 / 385))
    assert atoms.decision.tolist() == ["no decision", "accept", "reject"]
    assert atoms.error_probability[2] == 0
    assert region.contains([1.9, 2]).tolist() == [False, True]


def test_a_module_whose_flat_tails_were_not_derived_still_gets_its_atom():
    test = runpy.run_path(str(STORED / "laplace_shifts.py"))["test"]
    np.testing.assert_allclose(test([2, 3, 6], s=2, w=1).pvalue, np.exp(-0.5), rtol=1e-12)
    assert test(4, s=1, w=3).decision == "reject"
