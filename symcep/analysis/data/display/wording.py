"""A result in words. The terminal, the notebook and the reports all lay out these same texts."""

from collections.abc import Sequence
from typing import NamedTuple, SupportsFloat

import numpy as np

from symcep import __version__
from symcep.analysis.data.descriptives import Rate
from symcep.analysis.data.display import cautions
from symcep.analysis.data.display.boundaries import boundaries
from symcep.analysis.data.numerals import digits_apart, from_log, number, setting
from symcep.analysis.data.result import Inference
from symcep.runtime import AccuracyError, Batch

Row = tuple[str, ...]

CITATION = (
    "Berger, J. O., Boukai, B. and Wang, Y. (1997). Unified frequentist and Bayesian testing of a "
    "precise hypothesis. Statistical Science 12(3)."
)
FORM = (
    "in the unified Bayesian and conditional frequentist form of Berger, Boukai and Wang (1997), "
    f"using symcep {__version__}"
)
_MOST_GROUPS_SHOWN = 40


class Description(NamedTuple):
    """Everything that is shown of a result. `table` and each of `further` start with a header."""

    verdict: str
    meaning: list[str]
    evidence: list[Row]
    table: list[Row]
    details: list[Row]
    further: Sequence[Sequence[Row]] = ()


def prior(result: Inference) -> str:
    """Name the prior under H1."""
    numbers = {**result.prior.parameters, **result.prior.shown}
    name = result.prior.name.format(**{key: setting(value, 4) for key, value in numbers.items()})
    return name + ", cut to H1's side" * abs(result.question.sign)


def summary(result: Inference, source: Sequence[Row] = ()) -> Description:
    """Describe one test. `source` has further rows on where the data came from."""
    if result.status != "ok":
        return Description(f"No result: {result.status}.", [], [], [], asked(result, source))
    digits = digits_apart([result.b01, result.r, result.a], 3)
    details: list[Row] = [
        ("Statistic", _statistic(result)),
        ("p-value", f"{pvalue(result.pvalue)} (classical; not an error probability)"),
        ("Effect size", effect(result)),
        *(
            ("Posterior", f"{name} under H1: 95% credible interval {ends}")
            for name, ends in credible(result).items()
        ),
        *((result.difference_name, words) for words in _difference(result)),
        ("n", size(result)),
    ]
    evidence: list[Row] = [("Bayes factor", _bayes_factor(result, digits))]
    table = boundaries(result, digits)
    verdict, meaning = _verdict(result)
    remarks = [*cautions.sentences(result), meaning, *result.remarks()]
    details += asked(result, source)
    return Description(verdict, remarks, evidence, table, details, [descriptives(result)])


def descriptives(result: Inference) -> list[Row]:
    """Return a header and a row for each sample, or nothing if only a statistic was given."""
    if not (groups := result.descriptives[:_MOST_GROUPS_SHOWN]):
        return []
    columns = np.array([group[1:] for group in groups], float).T
    headings = ("n", "events", "rate") if isinstance(groups[0], Rate) else ("n", "mean", "SD")
    table = [[result.naming.factor or "Sample", *(group.name for group in groups)]]
    for heading, values in zip(headings, columns, strict=True):
        digits = 6 if heading in ("n", "events") else digits_apart(values[values == values], 4)
        if not np.isnan(values).all():
            table.append([heading, *(number(value, digits) for value in values)])
    more = [("...", *[""] * (len(table) - 1))] * (len(result.descriptives) > len(groups))
    return [*zip(*table, strict=True), *more]


def method(result: Inference) -> str:
    """Say for a paper what was tested, and how."""
    null, alternative = result.hypotheses()
    return (
        f"We tested H0, that {null}, against H1, that {alternative}{_about(result)}, by the "
        f"{result.question.title} {FORM}. The prior under H1 was {prior(result)}{rule(result)}."
    )


def rule(result: Inference) -> str:
    """Return a clause on the settings of the decision that are not the defaults."""
    settings = [f"the {label[0].lower()}{label[1:]} set to {x}" for label, x in rule_rows(result)]
    return f", with {' and '.join(settings)}" if settings else ""


def outcome(result: Inference) -> str:
    """Return a clause on the Bayes factor, the decision and the estimates."""
    decided = "no decision was reached"
    if result.decision != "no decision":
        error = from_log(result.log_error_probability)
        decided = f"H0 was {result.decision}ed, with a conditional error probability of {error}"
        decided += ", which is weak evidence" * bool(result.weak)
    if result.accepted and result.question.sign:
        decided += f", meaning only that {result.acceptance()}"
    p = pvalue(result.pvalue)
    return (
        f"the Bayes factor for H0 was B01 = {from_log(result.log_b01)} and {decided} "
        f"({_statistic(result)}; p {'= ' * (p[0] != '<')}{p}; {effect(result)})"
    )


def methods(result: Inference) -> str:
    """Describe the method and the outcome for a paper."""
    sentences = [method(result), f"With {size(result)}, {outcome(result)}."]
    sentences += [
        f"Under H1, the 95% credible interval for {name} was {ends}."
        for name, ends in credible(result).items()
    ]
    header, *groups = descriptives(result) or [()]
    if 0 < len(groups) == len(result.naming.groups) <= 6:
        parts = (
            f"{name} ({', '.join(map(' = '.join, zip(header[1:], cells, strict=True)))})"
            for name, *cells in groups
        )
        kind = f"levels of {result.naming.factor}" if result.naming.factor else "samples"
        sentences.append(f"The {kind} were {', '.join(parts)}.")
    return " ".join([*sentences, *cautions.sentences(result), *result.remarks()])


def _about(result: Inference) -> str:
    return f" ({result.about})" if result.about else ""


def _verdict(result: Inference) -> tuple[str, str]:
    if result.decision == "no decision":
        limit = "" if result.level is None else f" with an error of at most {setting(result.level)}"
        return (
            f"No decision: these data{_about(result)} neither reject H0 nor accept it{limit}.",
            "Nothing is concluded, so there is no error probability. This is not evidence for H0.",
        )
    verdict = f"Reject H0: {result.hypotheses()[1]}{_about(result)}."
    if result.accepted:
        verdict = f"Accept H0: {result.acceptance()}{_about(result)}."
    error = "about " * result.approximate + from_log(result.log_error_probability)
    meaning = f"The probability that this decision is wrong is {error}, {odds(result)}."
    return verdict, meaning + " That is large, so the evidence is weak." * bool(result.weak)


def odds(result: Inference) -> str:
    """Say which prior odds the error probability starts from."""
    if np.all(result.prior_odds10 == 1):
        return "starting from even odds for H0 and H1"
    if np.ptp(result.prior_odds10):
        return "starting from the prior odds given for it"
    return f"starting from odds of {setting(result.prior_odds10, 4)} to 1 for H1"


def _bayes_factor(result: Inference, digits: int) -> str:
    more, less = ("H0", "H1") if result.log_b01 >= 0 else ("H1", "H0")
    times = from_log(np.abs(result.log_b01), digits)
    value = from_log(result.log_b01, digits)
    return f"B01 = {value}: the data are {times} times as likely under {more} as under {less}"


def _statistic(result: Inference) -> str:
    words = f"{result.statistic_name} = {number(result.shown(result.tested), 4)}"
    if result.df is None:
        return words
    return f"{words}, df = {' and '.join(map(number, np.array(result.df, ndmin=1)))}"


def pvalue(p: SupportsFloat) -> str:
    """Format a p-value."""
    return "< 1e-300" if float(p) < 1e-300 else number(p)


def effect(result: Inference) -> str:
    """Give the effect size with its confidence interval."""
    sides = "two-sided " * abs(result.question.sign)
    return f"{result.effect_name} = {estimate(result.effect_size, result.effect_interval(), sides)}"


def estimate(value: Batch, interval: Sequence[Batch] | None, sides: str = "") -> str:
    """Give a number with its confidence interval, if it has one."""
    values = [float(x) for x in (value, *(interval or ()))]
    centre, *ends = (number(x, digits_apart(values, 3)) for x in values)
    return f"{centre}, {sides}95% confidence interval {ends[0]} to {ends[1]}" if ends else centre


def span(ends: Sequence[Batch]) -> str:
    """Give an interval, with the digits that tell its ends apart."""
    values = [float(end) for end in ends]
    return " to ".join(number(value, digits_apart(values, 3)) for value in values)


def credible(result: Inference) -> dict[str, str]:
    """Give the 95% credible interval of each effect."""
    try:
        return {name: span(ends) for name, ends in result.credible_intervals().items()}
    except AccuracyError:
        return {result.effect_name: "beyond the reach of doubles"}


def _difference(result: Inference) -> list[str]:
    if result.difference is None:
        return []
    interval = result.difference_interval()
    return [estimate(result.difference, interval, "two-sided " * abs(result.question.sign))]


def size(result: Inference) -> str:
    """Say how much data there were."""
    sizes = [number(part, 6) for part in map(float, result.question.sizes)]
    parts = f" ({' + '.join(sizes)})" if 1 < len(sizes) <= 12 else ""
    return f"{number(result.n, 6)} {result.question.unit}{parts}"


def rule_rows(result: Inference) -> list[Row]:
    """Return the settings of the decision that are not the defaults."""
    settings = (("Prior odds for H1", result.prior_odds10), ("Loss ratio", result.loss_ratio))
    rows: list[Row] = [(label, setting(x, 4)) for label, x in settings if np.any(x != 1)]
    return rows if result.level is None else [*rows, ("Largest error", setting(result.level))]


def asked(result: Inference, source: Sequence[Row]) -> list[Row]:
    """Return the rows that say what was tested."""
    null, alternative = result.hypotheses()
    hypotheses = [("H0", null), ("H1", alternative), ("Prior under H1", prior(result))]
    return [("Test", result.question.title), *hypotheses, *rule_rows(result), *source]
