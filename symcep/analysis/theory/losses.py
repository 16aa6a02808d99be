"""Rules that come from prior odds and losses, and how they meet the frequentist ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from symcep.analysis.theory import checks
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.report import Report
from symcep.analysis.theory.rules import cut_of_size
from symcep.analysis.theory.study import Study, portable
from symcep.runtime import TIE, Floats, Region, local_maxima

_ANCILLARY_TOLERANCE = 1e-8
_PAIRS = 32
# Moves a value of U off the edge between two atoms, where the two sides would round apart.
_INSIDE_ATOM = 1 - 100 * TIE
_UNDERFLOW = 1e-300


@dataclass(frozen=True, repr=False)
class BayesRule(Report):
    """The rule with the least expected loss.

    Attributes:
        reject_at: Reject if B is at most this: if Pr(H1|x) is at least `reject_posterior1`.
        accept_at: Accept if B is at least this: if Pr(H1|x) is at most `accept_posterior1`.
    """

    reject_at: float
    accept_at: float
    reject_posterior1: float
    accept_posterior1: float


def bayes_rule(
    *,
    prior_odds10: float = 1,
    loss_ratio: float = 1,
    undecided_losses: tuple[float, float] | None = None,
) -> BayesRule:
    """The Bayes rule as cuts on B. It is the same for every model.

    Args:
        loss_ratio: The loss of a wrong acceptance, where that of a wrong rejection is 1.
        undecided_losses: On that scale, the losses of making no decision under H0 and under H1.
            They give Lindley's rule with three decisions, whose cuts meet if waiting never pays.
    """
    odds, loss = (
        checks.positive("prior_odds10", prior_odds10),
        checks.positive("loss_ratio", loss_ratio),
    )
    low = high = loss
    if undecided_losses is not None:
        wait0, wait1 = (
            checks.positive("an undecided loss", value)
            for value in checks.pair("undecided_losses", undecided_losses)
        )
        if wait0 >= 1 or wait1 >= loss:
            raise ValueError(
                f"no decision must cost less than a wrong one: below 1 under H0 and below "
                f"loss_ratio={loss:g} under H1, but undecided_losses are {wait0:g} and {wait1:g}"
            )
        if wait0 + wait1 / loss < 1 - TIE:
            low, high = wait1 / (1 - wait0), (loss - wait1) / wait0
    return BayesRule(odds * low, odds * high, 1 / (1 + low), 1 / (1 + high))


@dataclass(frozen=True, repr=False)
class Ancillarity(Report):
    """Whether the conditioning statistic has one law under both hypotheses. True if it has.

    Attributes:
        largest_log_ratio: The largest |log| of the ratio of its densities at the pairs tried.
    """

    ancillary: bool
    largest_log_ratio: float

    def __bool__(self) -> bool:
        return self.ancillary


def ancillarity(model: ModelLike, /, *, prior_odds10: float = 1, **design: float) -> Ancillarity:
    """Check Lindley's condition s + ρ = 1 + ρ/t on pairs (s, t) spread over the range of U."""
    study, odds = Study.single(model, design), checks.positive("prior_odds10", prior_odds10)
    test = study.critical(prior_odds10=odds)
    if not test.u_star > 0:
        raise ValueError("the test decides nothing at these prior odds, so it pairs no values of B")
    u = test.u_star * (np.arange(_PAIRS) + 0.5) / _PAIRS
    u = u * _INSIDE_ATOM if study.info.has_atoms else u
    s, t = study.cdf1_inverse(u / odds), study.sf0_inverse(u)
    if not study.info.has_atoms or (np.max(s) < _UNDERFLOW and np.min(t) > 1 / _UNDERFLOW):
        # The pair at u* stays within the range of doubles, however far apart the hypotheses are.
        atom = test.boundary_atom
        s = np.append(s, atom if atom <= odds else test.r)
        t = np.append(t, atom if atom > odds else test.a)
    largest = float(abs(np.log(s + odds) - np.log1p(odds / t)).max())
    # Where the evidence is strong, s and 1/t are both so small that only their ratio tells.
    first, second = s + max(odds - 1, 0), odds / t + max(1 - odds, 0)
    return Ancillarity(
        np.allclose(first, second, rtol=_ANCILLARY_TOLERANCE, atol=_UNDERFLOW), largest
    )


@dataclass(frozen=True, repr=False)
class CalibratedTest(Report):
    """The test that rejects when Pr(H0|x) ≤ `level`.

    Attributes:
        size: Its chance of rejecting under H0.
        reject_at: Its cut on B, and `reject` the same on the statistic's scale.
    """

    level: float
    prior_null: float
    size: float
    reject_at: float
    reject: Region
    design: dict[str, float]


def calibrated_test(
    model: ModelLike,
    /,
    *,
    level: float = 0.05,
    size: float | None = None,
    prior_null: float | None = None,
    over: str | None = None,
    **design: float,
) -> CalibratedTest:
    """Louis's test: find the prior Pr(H0) at which rejecting for Pr(H0|x) ≤ `level` has a size.

    Args:
        size: The frequentist size wanted; `level` unless given. A discrete test stays below it.
        prior_null: Fix Pr(H0) instead, and find the size.
        over: A positive design parameter, such as a prior's scale, to choose so that Pr(H0) is
            as large as it can be. The statistic must be continuous.
    """
    study, level = Study.single(model, design), checks.probability("level", level)
    odds = level / (1 - level)
    if prior_null is not None:
        if size is not None or over is not None:
            raise ValueError("prior_null fixes the test, so `size` and `over` cannot be given too")
        prior_null = checks.probability("prior_null", prior_null)
        cut = odds * (1 - prior_null) / prior_null
    else:
        wanted = level if size is None else checks.probability("size", size)
        if over is not None:
            study = _lowest(study, over, lambda study: np.log(study.cdf0_inverse(wanted)))
        if (cut := cut_of_size(study, wanted)) < 0:
            raise ValueError(f"no test of this design has a size as small as {wanted:g}")
        prior_null = odds / (odds + cut)
    reject = study.region(cut)
    size = float(study.probability0(reject))
    return CalibratedTest(level, prior_null, size, cut, portable(reject), study.whole_design())


def _lowest(study: Study, over: str, objective: Callable[[Study], Floats]) -> Study:
    """The study at that value of the positive parameter `over` which minimises `objective`."""
    study.require_free(over, "to vary")
    if study.info.discrete:
        raise ValueError(f"a discrete test's cut jumps as {over} changes, so no best one is sought")
    if study.info.parameters[study.parameters.index(over)].integer:
        raise ValueError(f"{over} is a whole number; vary a prior's scale")
    (best, _), *_ = local_maxima(lambda x: -objective(study.at(**{over: x})), 1e-6, 1e6, near=1)
    if not 1.001e-6 < best < 0.999e6:
        raise ValueError(f"there is no best {over}: B keeps falling as it nears {best:.0e}")
    return study.at(**{over: float(best)})
