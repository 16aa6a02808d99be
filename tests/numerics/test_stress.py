"""log B of the generated modules, on inputs where other software fails."""

import importlib

import numpy as np
import pytest

from tests.numerics.support import assert_logs_close
from tests.reference import rows

STRESS = rows("stress")


@pytest.mark.parametrize("model", sorted({row["model"] for row in STRESS}))
def test_log_b01_alone_and_in_batches(model):
    log_b01 = importlib.import_module(f"symcep.generated.{model}").log_b01
    chosen = [row for row in STRESS if row["model"] == model]
    at = np.array([float(row["at"]) for row in chosen])
    designs = [{name: float(value) for name, value in row["design"].items()} for row in chosen]
    expected = [float(row["log_b01"]) for row in chosen]
    assert_logs_close(
        [log_b01(x, **design) for x, design in zip(at, designs, strict=True)], expected
    )
    for copies in (1, 12):
        columns = {name: [design[name] for design in designs] * copies for name in designs[0]}
        assert_logs_close(log_b01(np.tile(at, copies), **columns), expected * copies)


@pytest.mark.parametrize("row", STRESS[::9], ids=lambda row: f"{row['model']}-{row['at']}")
def test_log_b01_among_many_values_with_one_design(row):
    log_b01 = importlib.import_module(f"symcep.generated.{row['model']}").log_b01
    at = float(row["at"])
    others = at * np.linspace(0.9, 1, 20_000)
    others = np.floor(others) if row["model"] == "binomial" else others
    found = log_b01(others, **{name: float(value) for name, value in row["design"].items()})
    assert_logs_close(found[-1], float(row["log_b01"]))
