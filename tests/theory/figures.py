"""Comparing with figures that were computed independently and rounded."""

import math

import pytest

from tests.reference import rows


def rounded(figure, digits=7):
    """Matches whatever rounds to `figure` at that many significant digits."""
    if isinstance(figure, list | tuple):
        return [rounded(item, digits) for item in figure]
    if figure == 0 or math.isinf(figure):
        return figure
    last_place = 10.0 ** (math.floor(math.log10(abs(figure))) - digits + 1)
    return pytest.approx(figure, abs=0.5001 * last_place, rel=0)


def paper(*quantities):
    """(design, at, recomputed value) for each of the paper's printed values of these quantities."""
    found = [
        (
            {name: float(value) for name, value in row["design"].items()},
            float(row["at"] or "nan"),
            pytest.approx(float(row["computed"]), rel=1e-10),
        )
        for row in rows("paper_tables")
        if row["quantity"] in quantities
    ]
    assert found
    return found
