"""Models from outside the catalogue derive, and agree with SciPy's quadrature of their laws."""

import math

import numpy as np
import pytest
from sympy import Rational

from symcep.precise import evaluate
from symcep.symbolic.engine import derive_record
from symcep.symbolic.nodes import Bound
from tests.symbolic.zoo import ZOO


@pytest.mark.parametrize("name", ZOO)
def test_laws_match_quadrature(name):
    case = ZOO[name]
    record = derive_record(case.model(name))
    at = {p.symbol: Rational(str(case.design[p.symbol.name])) for p in record.parameters}
    at[record.statistic.symbol] = Rational(str(case.at))

    def value(logarithm):
        return math.exp(evaluate(logarithm.xreplace(at), 12))

    densities = []
    for law, prior in ((record.laws[0], case.null), (record.laws[1], case.alternative)):
        with np.errstate(all="ignore"):
            expected = [case.expected(prior, function) for function in ("pdf", "cdf", "sf")]
        found = [value(law.log_density), value(law.log_cdf), value(law.log_sf)]
        assert found == pytest.approx(expected, rel=1e-8, abs=0)
        densities.append(expected[0])
    assert value(record.log_b01) == pytest.approx(densities[0] / densities[1], rel=1e-8)
    assert case.closed in (None, not record.log_b01.has(Bound))
    assert case.form in (None, record.shape.form.name)
