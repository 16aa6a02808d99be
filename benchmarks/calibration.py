"""`python -m benchmarks.calibration`: simulate what is approximate or estimated.

It prints how often Welch's form and the pooled test mislead under H0, and the false discovery
rate that a screen's q-values give when the prior is right and when it is not.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import symcep
from symcep.generated import t_two_sided

Effects = Callable[[np.random.Generator, int], NDArray[np.float64]]

# The two sizes, and the first group's standard deviation over the second's.
_GROUPS = ((10, 10, 1), (10, 10, 3), (10, 50, 3), (50, 10, 3), (5, 5, 3), (5, 50, 3), (3, 30, 5))
_CUTS = (1, 1 / 19)
_EFFECTS: dict[str, Effects] = {
    "Cauchy, scale 1 (the prior)": lambda rng, count: rng.standard_cauchy(count),
    "normal, SD 1": lambda rng, count: rng.normal(0, 1, count),
    "normal, SD 0.3": lambda rng, count: rng.normal(0, 0.3, count),
    "all 1": lambda rng, count: np.ones(count),
    "all 3": lambda rng, count: np.full(count, 3.0),
}
_SIZE, _NULL_SHARE, _Q = 12, 0.8, 0.05


def nominal_rates(n1: int, n2: int, ratio: float) -> list[float]:
    """Return the chance of each cut under the law that Welch's form takes at the true spreads."""
    design = symcep.ttest_ind_from_stats(0, ratio, n1, 0, 1, n2, equal_var=False).design
    return [float(t_two_sided.cdf0(cut, **design)) for cut in _CUTS]


def null_rates(
    rng: np.random.Generator, n1: int, n2: int, ratio: float, equal_var: bool, studies: int
) -> list[float]:
    """Return the share of studies with equal means in which B is at most each cut."""
    summaries = [
        (
            rng.normal(0, deviation / np.sqrt(size), studies),
            deviation * np.sqrt(rng.chisquare(size - 1, studies) / (size - 1)),
            size,
        )
        for size, deviation in ((n1, ratio), (n2, 1))
    ]
    b01 = symcep.ttest_ind_from_stats(*summaries[0], *summaries[1], equal_var=equal_var).b01
    return [float(np.mean(b01 <= cut)) for cut in _CUTS]


def screen_rates(
    rng: np.random.Generator, effects: Effects, tests: int, screens: int, null_spread: float = 1
) -> list[float]:
    """Return the mean estimate of the share of true nulls, and the false discovery rate.

    Args:
        null_spread: The factor by which the means vary more than the test assumes.
    """
    found = []
    for _ in range(screens):
        null = rng.random(tests) < _NULL_SHARE
        shifts = np.where(null, 0, effects(rng, tests)) * np.sqrt(_SIZE)
        deviations = np.sqrt(rng.chisquare(_SIZE - 1, tests) / (_SIZE - 1))
        t = (shifts + null_spread * rng.normal(size=tests)) / deviations
        result = symcep.ttest_from_t(t, _SIZE)
        chosen = result.qvalue <= _Q
        found.append((result.null_share, np.sum(chosen & null) / max(chosen.sum(), 1)))
    return [*np.mean(found, axis=0)]


def _row(*cells: object) -> None:
    print(f"| {' | '.join(f'{x:.2%}' if isinstance(x, float) else str(x) for x in cells)} |")


def main() -> None:
    rng = np.random.default_rng(1997)
    kinds = ("nominal", "Welch", "pooled")
    _row("sizes", "ratio of SDs", *(f"B ≤ {cut}, {x}" for cut in ("1", "1/19") for x in kinds))
    for n1, n2, ratio in _GROUPS:
        nominal = nominal_rates(n1, n2, ratio)
        simulated = (null_rates(rng, n1, n2, ratio, pooled, 10**6) for pooled in (False, True))
        _row(f"{n1} and {n2}", ratio, *np.transpose([nominal, *simulated]).ravel())
    print()
    _row("real effects", "tests", "estimated share of true nulls", "false discovery rate")
    right, *others = _EFFECTS.items()
    for tests in (5000, 200, 20):
        _row(right[0], tests, *screen_rates(rng, right[1], tests, min(10**6 // tests, 4000)))
    for name, effects in others:
        _row(name, 5000, *screen_rates(rng, effects, 5000, 200))
    _row(
        f"{right[0]}; errors 1.3 times as wide", 5000, *screen_rates(rng, right[1], 5000, 200, 1.3)
    )


if __name__ == "__main__":
    main()
