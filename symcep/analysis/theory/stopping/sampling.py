"""How raw observations make up a study of each size: for a test on data, and for a model."""

from typing import NamedTuple

import numpy as np

from symcep.analysis import data
from symcep.analysis.data.ztests import ZResult
from symcep.analysis.theory.named_tests import PathOfTest, second_size
from symcep.analysis.theory.stopping.pairs import trials
from symcep.analysis.theory.stopping.trajectory import Trajectory
from symcep.runtime import TIE, Batch, Indices

# The tests that can be run sequentially, and how many samples each takes.
_SAMPLES = {
    "ttest_1samp": 1,
    "ttest_rel": 2,
    "ttest_ind": 2,
    "ztest": 1,
    "binomtest": 1,
    "poisson_test": 1,
    "proportions_test": 2,
}


def is_sequential_test(model: object) -> bool:
    """Whether this is the name of a test on data. One that has no sequential form is refused."""
    named = isinstance(model, str) and model in data.__all__
    if named and model not in _SAMPLES:
        raise ValueError(f"{model} has no sequential form; there are {', '.join(_SAMPLES)}")
    return named


class Sampling(NamedTuple):
    """At size n, the first sample has n observations and a second has `ratio` times as many.

    Attributes:
        paired: Whether the statistic is that of the two samples' differences.
        sign: -1 if the model looks upwards for a test that looks downwards.
        popmean: The mean under H0, and `sigma` the known deviation, if the test was given them.
    """

    samples: int = 1
    ratio: float = 1
    paired: bool = False
    sign: int = 1
    popmean: float = 0
    sigma: float | None = None

    @classmethod
    def of_test(cls, path: PathOfTest, size: float) -> "Sampling":
        """Read it from the test's result at a valid size."""
        result = path.at(size).result
        found = cls(_SAMPLES[path.name], path.options.get("ratio", 1), path.name == "ttest_rel")
        if not isinstance(result, ZResult):
            return found
        sign, null = result.question.sign or 1, float(result.question.null)
        return found._replace(sign=sign, popmean=null, sigma=path.options.get("sigma"))

    @classmethod
    def of_model(cls, trajectory: Trajectory) -> "Sampling":
        """Recognise one sample, or two of equal size, by how the backward law grows."""
        sizes = trajectory.sizes
        if trajectory.study.is_vector:
            if (trials(trajectory) == sizes[:, None]).all():
                return cls(2)
        elif trajectory.family == "Student":
            each = trajectory.information / sizes
            for samples in (1, 2):
                if np.allclose([trajectory.df / (sizes - 1) / samples, each / each[0]], 1, TIE, 0):
                    return cls(samples)
        else:
            growth = trajectory.information / trajectory.of_one.information
            if np.allclose(growth, sizes) or np.allclose(growth, 1):
                return cls()
        raise ValueError(
            "a model's monitor takes one observation of each sample for each unit of the size; for "
            "unequal allocation use the test's name with `ratio`, or pass log B to `decide`"
        )

    def counts(self, sizes: Batch) -> Indices:
        """The number of observations in each sample, along the first axis."""
        if self.ratio == 1:
            return np.array([sizes] * self.samples, int)
        return np.array([sizes, second_size(sizes, self.ratio)], int)

    def size(self, counts: Indices) -> int:
        """The largest size that so many observations of each sample complete."""
        return int(min(counts[0], round(counts[-1] / self.ratio, 9)))
