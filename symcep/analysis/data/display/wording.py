"""A result in words. The terminal, the notebook and the reports all lay out these same texts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from symcep import __version__
from symcep.analysis.data.display.boundaries import boundaries
from symcep.analysis.data.display.numerals import digits_apart, from_log, number, setting

if TYPE_CHECKING:
    from symcep.analysis.data.result import DataResult

Row = tuple[str, ...]

CITATION = (
    "Berger, J. O., Boukai, B. and Wang, Y. (1997). Unified frequentist and Bayesian testing of a "
    "precise hypothesis. Statistical Science 12(3)."
)
BATCH_HEADER = ("decision", "error probability", "B01", "statistic", "p-value", "n")
BATCH_FIELDS = (
    "status",
    "decision",
    "log_error_probability",
    "log_b01",
    "statistic",
    "pvalue",
    "n",
)
_MOST_TESTS_SHOWN = 10


class Summary(NamedTuple):
    """Everything that is shown of a result. `table` starts with its header."""

    verdict: str
    meaning: str
    evidence: list[Row]
    table: list[Row]
    details: list[Row]


def prior(result: DataResult) -> str:
    """Name the prior under H1."""
    numbers = {**result.prior.parameters, **result.prior.shown}
    name = result.prior.name.format(**{key: setting(value, 4) for key, value in numbers.items()})
    return name + ", cut to H1's side" * abs(result.question.sign)


def summary(result: DataResult, source: Sequence[Row] = ()) -> Summary:
    """Describe a result. `source` has further rows on where the data came from."""
    if np.ndim(result.log_b01):
        return _first_of_batch(result)
    if result.status != "ok":
        return Summary(f"No result: {result.status}.", "", [], [], _asked(result, source))
    digits = digits_apart([result.b01, result.r, result.a], 3)
    details = [
        ("Statistic", _statistic(result)),
        ("p-value", f"{_pvalue(result.pvalue)} (classical; not an error probability)"),
        ("Effect size", _effect(result)),
        ("n", _size(result)),
    ]
    evidence: list[Row] = [("Bayes factor", _bayes_factor(result, digits))]
    table = boundaries(result, digits)
    return Summary(*_verdict(result), evidence, table, details + _asked(result, source))


def batch_summary(
    result: DataResult, decisions: Sequence[str | None], table: list[Row], source: Sequence[Row]
) -> Summary:
    """Describe many tests like `result`. A decision of None stands for a test with no result."""
    kinds = {"reject": "reject H0", "no decision": "no decision", "accept": "accept H0"}
    counts = [f"{decisions.count(kind)} {words}" for kind, words in kinds.items()]
    if None in decisions:
        counts.append(f"{decisions.count(None)} without a result")
    tally = f"{len(decisions)} test{'s' * (len(decisions) != 1)}: {', '.join(counts)}."
    meaning = "An error probability is the chance that its decision is wrong. B01 > 1 favours H0."
    return Summary(tally, meaning, [], table, _asked(result, source))


def batch_row(*fields: Any) -> Row:
    """Format one test's `BATCH_FIELDS` under `BATCH_HEADER`."""
    status, decision, log_error, log_b01, statistic, pvalue, n = fields
    if status != "ok":
        return (f"({status.partition(':')[0].partition(';')[0]})", "", "", "", "", "")
    error = "" if decision == "no decision" else from_log(log_error)
    return decision, error, from_log(log_b01), number(statistic, 4), _pvalue(pvalue), number(n, 6)


def methods(result: DataResult) -> str:
    """Describe the method and the outcome for a paper."""
    null, alternative = result.hypotheses()
    settings = [f"the {label[0].lower()}{label[1:]} set to {x}" for label, x in _rule(result)]
    rule = f", with {' and '.join(settings)}" if settings else ""
    outcome = "no decision was reached"
    if result.decision != "no decision":
        error = from_log(result.log_error_probability)
        outcome = f"H0 was {result.decision}ed, with a conditional error probability of {error}"
    pvalue = _pvalue(result.pvalue)
    return (
        f"We tested H0, that {null}, against H1, that {alternative}, by the "
        f"{result.question.title} in the unified Bayesian and conditional frequentist form of "
        f"Berger, Boukai and Wang (1997), using symcep {__version__}. "
        f"The prior under H1 was {prior(result)}{rule}. "
        f"With {_size(result)}, the Bayes factor for H0 was B01 = {from_log(result.log_b01)} and "
        f"{outcome} ({_statistic(result)}; p {'= ' * (pvalue[0] != '<')}{pvalue}; "
        f"{_effect(result)})."
    )


def _verdict(result: DataResult) -> tuple[str, str]:
    if result.decision == "no decision":
        return (
            "No decision: these data neither reject H0 nor accept it.",
            "Nothing is concluded, so there is no error probability. This is not evidence for H0.",
        )
    null, alternative = result.hypotheses()
    verdict = f"Reject H0: {alternative}." if result.rejected else f"Accept H0: {null}."
    odds = "starting from even odds for H0 and H1"
    if result.prior_odds10 != 1:
        odds = f"starting from odds of {setting(result.prior_odds10, 4)} to 1 for H1"
    error = from_log(result.log_error_probability)
    return verdict, f"The probability that this decision is wrong is {error}, {odds}."


def _bayes_factor(result: DataResult, digits: int) -> str:
    more, less = ("H0", "H1") if result.log_b01 >= 0 else ("H1", "H0")
    times = from_log(abs(result.log_b01), digits)
    value = from_log(result.log_b01, digits)
    return f"B01 = {value}: the data are {times} times as likely under {more} as under {less}"


def _statistic(result: DataResult) -> str:
    words = f"{result.statistic_name} = {number(result.shown(result.tested), 4)}"
    if result.df is None:
        return words
    return f"{words}, df = {' and '.join(map(number, np.ravel(result.df)))}"


def _pvalue(pvalue: float) -> str:
    return "< 1e-300" if pvalue < 1e-300 else number(pvalue)


def _effect(result: DataResult) -> str:
    values = [result.effect_size, *result.effect_interval()]
    size, low, high = (number(value, digits_apart(values, 3)) for value in values)
    return f"{result.effect_name} = {size}, 95% confidence interval {low} to {high}"


def _size(result: DataResult) -> str:
    sizes = [number(size, 6) for size in map(float, result.question.sizes)]
    parts = f" ({' + '.join(sizes)})" if 1 < len(sizes) <= 12 else ""
    return f"{number(result.n, 6)} {result.question.unit}{parts}"


def _rule(result: DataResult) -> list[Row]:
    settings = (("Prior odds for H1", result.prior_odds10), ("Loss ratio", result.loss_ratio))
    return [(label, setting(value, 4)) for label, value in settings if np.any(value != 1)]


def _asked(result: DataResult, source: Sequence[Row]) -> list[Row]:
    null, alternative = result.hypotheses()
    hypotheses = [("H0", null), ("H1", alternative), ("Prior under H1", prior(result))]
    return [("Test", result.question.title), *hypotheses, *_rule(result), *source]


def _first_of_batch(result: DataResult) -> Summary:
    columns = [np.ravel(getattr(result, name))[:_MOST_TESTS_SHOWN] for name in BATCH_FIELDS]
    shape = np.shape(result.log_b01)
    table = [("index", *BATCH_HEADER)] + [
        (", ".join(map(str, index)), *batch_row(*fields))
        for index, fields in zip(np.ndindex(shape), zip(*columns, strict=True), strict=False)
    ]
    if np.size(result.log_b01) > _MOST_TESTS_SHOWN:
        table.append(("...", *[""] * len(BATCH_HEADER)))
    decisions = np.where(result.status == "ok", result.decision, np.array(None)).ravel().tolist()
    return batch_summary(result, decisions, table, ())
