"""The table of a test's regions, on the scales of B and of the statistic."""

import math

import numpy as np

from symcep.analysis.data.numerals import digits_apart, from_log, number
from symcep.analysis.data.result import Inference


def boundaries(result: Inference, digits: int) -> list[tuple[str, ...]]:
    """Return a header and a row for each decision, with B to this many digits."""
    r, a = number(result.r, digits), number(result.a, digits)
    rejects, accepts = result.r > -math.inf, result.a < math.inf
    if not result.has_regions:
        # With hundreds of categories, r and a may lie beyond the range of doubles.
        low, high = result.critical.levels
        r = from_log(low, digits) if result.r == 0 and low > -math.inf else r
        if not accepts and high < math.inf:
            a, accepts = from_log(high, digits), True
    on_b = {
        "reject": f"B01 <= {r}",
        "no decision": f"{r} < " * int(rejects) + "B01" + f" < {a}" * int(accepts),
        "accept": f"B01 >= {a}",
    }
    if not rejects and not accepts:
        on_b["no decision"] = "always"
    if not result.has_regions:
        on_b |= {
            kind: "never"
            for kind, occurs in (("reject", rejects), ("accept", accepts))
            if not occurs
        }
        return [("Decision", "Bayes factor"), *on_b.items()]
    regions, symbol = result.regions(), result.statistic_name
    if all(_is_symmetric(intervals) for intervals in regions.values()):
        symbol = f"|{symbol}|"
        regions = {
            decision: [(max(low, 0), high) for low, high in intervals if high > 0]
            for decision, intervals in regions.items()
        }
    ends = [end for intervals in regions.values() for interval in intervals for end in interval]
    digits = digits_apart(np.abs([*ends, float(result.shown(result.tested))]), 4)
    rows: list[tuple[str, ...]] = [("Decision", "Bayes factor", result.statistic_name)]
    for decision, intervals in regions.items():
        if result.info.discrete:
            texts = [_run_of_counts(*interval) for interval in intervals]
        else:
            relation = "<" if decision == "no decision" else "<="
            edges = (min(ends), max(ends))
            texts = [_interval(span, edges, symbol, relation, digits) for span in intervals]
        rows.append((decision, on_b[decision] if texts else "never", " or ".join(texts)))
    return rows


def _is_symmetric(intervals: list[tuple[float, float]]) -> bool:
    ends = np.ravel(intervals)
    return np.allclose(ends, -ends[::-1], rtol=1e-10, atol=0)


def _run_of_counts(low: float, high: float) -> str:
    if high == math.inf:
        return f"{low:.0f} and more"
    return f"{low:.0f}" if low == high else f"{low:.0f} to {high:.0f}"


def _interval(
    span: tuple[float, float], edges: tuple[float, float], symbol: str, below: str, digits: int
) -> str:
    low, high = (number(end, digits) for end in span)
    if span[1] == edges[1]:
        return "always" if span == edges else f"{symbol} {below.replace('<', '>')} {low}"
    return f"{low} {below} " * (span[0] != edges[0]) + f"{symbol} {below} {high}"
