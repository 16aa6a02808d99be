"""The answers of a plan or a sequential design as others get them: by simulation."""

from typing import Any

import numpy as np
from scipy import special

STUDIES = 10_000
# The quickest way with pingouin: t statistics by NumPy, and only B by pingouin.
PINGOUIN_SIMULATION = f"""
import numpy, pingouin
samples = numpy.random.default_rng().normal(0.5, 1, ({STUDIES}, 74))
t = samples.mean(axis=1) / samples.std(axis=1, ddof=1) * 74**0.5
numpy.mean([pingouin.bayesfactor_ttest(x, 74, r=1) >= 19 for x in t.tolist()])
"""


def stopped_studies(rng: np.random.Generator, model: str, max_n: int, high: float) -> list[Any]:
    """The stopped log B and the mean size under each hypothesis, since r and a need both."""
    n, shape, found = np.arange(1, max_n + 1), (STUDIES, max_n), []
    for null in (True, False):
        if model == "binomial":
            x = (rng.random(shape) < (0.5 if null else rng.random((STUDIES, 1)))).cumsum(axis=1)
            log_b = -n * np.log(2) - special.betaln(1 + x, 1 + n - x)
        elif model == "exponential_rate":
            rate = 1 if null else rng.exponential(size=(STUDIES, 1))
            total = rng.standard_exponential(shape).cumsum(axis=1) / rate
            log_b = (1 + n) * np.log1p(total) - total - special.gammaln(1 + n)
        else:
            total = rng.standard_normal(shape).cumsum(axis=1)
            total += 0 if null else rng.normal(0, 2**0.5, (STUDIES, 1)) * n
            log_b = np.log1p(2 * n) / 2 - total**2 / (1 + 2 * n)
        last = ((log_b <= np.log(0.1)) | (log_b >= np.log(high)) | (n == max_n)).argmax(axis=1)
        found += [log_b[np.arange(STUDIES), last], last.mean() + 1]
    return found
