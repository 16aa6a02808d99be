"""Tests of a Poisson rate, and of the ratio of two."""

from typing import Unpack

from numpy.typing import ArrayLike

from symcep.analysis.data.checks import Alternative, quietly
from symcep.analysis.data.counts import PoissonResult, RateRatioResult
from symcep.analysis.data.descriptives import Counts
from symcep.analysis.data.priors import beta_prior, conjugate_prior, sided
from symcep.analysis.data.result import Question
from symcep.analysis.data.run import Options, Run
from symcep.runtime import Batch

_EXPOSURE = "units of exposure"


@quietly
def poisson_test(
    k: ArrayLike,
    exposure: ArrayLike = 1,
    rate: ArrayLike = 1,
    alternative: Alternative = "two-sided",
    *,
    prior_shape: ArrayLike = 1,
    prior_rate: ArrayLike | None = None,
    **options: Unpack[Options],
) -> PoissonResult:
    """Test whether k events in an exposure, such as a time, come at the given rate.

    Under H1 the rate is Gamma(`prior_shape`, `prior_rate`), by default with mean `rate`.
    """
    run = Run(alternative, options)
    null, shape = run.positive("rate", rate), run.positive("prior_shape", prior_shape)
    prior = conjugate_prior(
        run,
        sided("poisson_rate", run.sign),
        "gamma on the rate, shape {prior_shape}, rate {prior_rate}",
        prior_shape=shape,
        prior_rate=shape / null if prior_rate is None else prior_rate,
    )
    count, extent = run.count("k", k), _exposure(run, "exposure", exposure)
    question = Question("test of a Poisson rate", "the rate", null, run.sign, (extent,), _EXPOSURE)
    run.samples = [Counts(count, extent)]
    result = PoissonResult(run, prior, question, count, {"exposure": extent, "rate0": null})
    result.estimate = count / extent
    return result


@quietly
def poisson_ratio_test(
    k1: ArrayLike,
    exposure1: ArrayLike,
    k2: ArrayLike,
    exposure2: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    prior_a: ArrayLike | None = None,
    prior_b: ArrayLike | None = None,
    **options: Unpack[Options],
) -> RateRatioResult:
    """Test whether two Poisson rates are equal, given the total count.

    Under H1 the first sample's expected share of that total is Beta(`prior_a`, `prior_b`). As in
    `binomtest`, its mean is by default the share under H0, which is that of the exposure.
    """
    run = Run(alternative, options)
    first, second = run.count("k1", k1), run.count("k2", k2)
    sizes = (_exposure(run, "exposure1", exposure1), _exposure(run, "exposure2", exposure2))
    run.faults.refuse(first + second < 1, "too few observations: neither sample has an event")
    ratio = sizes[0] / sizes[1]
    # The first sample's share would be so near 1 that a double keeps few digits of the rest.
    run.faults.refuse(ratio > 1e9, "exposure1 is over 1e9 times exposure2; exchange the samples")
    prior = beta_prior(run, "the first sample's share of the events", prior_a, prior_b, ratio)
    subject = "the ratio of the rates"
    question = Question("test of two Poisson rates", subject, 1, run.sign, sizes, _EXPOSURE)
    design = {"n": first + second, "p0": sizes[0] / (sizes[0] + sizes[1])}
    run.samples = [Counts(first, sizes[0]), Counts(second, sizes[1])]
    result = RateRatioResult(run, prior, question, first, design)
    result.exposure_ratio, result.estimate = ratio, first / second / ratio
    return result


def _exposure(run: Run, name: str, values: ArrayLike) -> Batch:
    exposure = run.summary(name, values)
    run.faults.refuse(exposure <= 0, f"{name} must be positive")
    return exposure
