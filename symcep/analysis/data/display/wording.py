"""A result in words. The terminal, the notebook and the reports all lay out these same texts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from symcep import __version__
from symcep.analysis.data.display import cautions
from symcep.analysis.data.display.boundaries import boundaries
from symcep.analysis.data.numerals import digits_apart, from_log, number, setting
from symcep.analysis.data.result import Inference

Row = tuple[str, ...]
Column = tuple[str, Sequence[str]]
Record = dict[str, Any]

CITATION = (
    "Berger, J. O., Boukai, B. and Wang, Y. (1997). Unified frequentist and Bayesian testing of a "
    "precise hypothesis. Statistical Science 12(3)."
)
_BATCH_FIELDS = (
    "status",
    "decision",
    "log_error_probability",
    "log_b01",
    "statistic",
    "pvalue",
    "n",
)
_MOST_TESTS_SHOWN = 10


class Description(NamedTuple):
    """Everything that is shown of a result. `table` starts with its header."""

    verdict: str
    meaning: list[str]
    evidence: list[Row]
    table: list[Row]
    details: list[Row]


def prior(result: Inference) -> str:
    """Name the prior under H1."""
    numbers = {**result.prior.parameters, **result.prior.shown}
    name = result.prior.name.format(**{key: setting(value, 4) for key, value in numbers.items()})
    return name + ", cut to H1's side" * abs(result.question.sign)


def summary(result: Inference, source: Sequence[Row] = ()) -> Description:
    """Describe a result. `source` has further rows on where the data came from."""
    if np.ndim(result.log_b01):
        return _first_of_batch(result)
    if result.status != "ok":
        return Description(f"No result: {result.status}.", [], [], [], _asked(result, source))
    digits = digits_apart([result.b01, result.r, result.a], 3)
    details = [
        ("Statistic", _statistic(result)),
        ("p-value", f"{_pvalue(result.pvalue)} (classical; not an error probability)"),
        ("Effect size", _effect(result)),
        ("n", _size(result)),
    ]
    evidence: list[Row] = [("Bayes factor", _bayes_factor(result, digits))]
    table = boundaries(result, digits)
    verdict, meaning = _verdict(result)
    remarks = [*cautions.sentences(result), meaning]
    return Description(verdict, remarks, evidence, table, details + _asked(result, source))


def batch_fields(result: Inference) -> Record:
    """Return the fields that a table of many tests shows."""
    fields = {name: getattr(result, name) for name in _BATCH_FIELDS}
    return fields | {"caution": cautions.brief(result)}


def batch_columns(records: Sequence[Record]) -> list[Column]:
    """Format the `batch_fields` of some tests, as columns under their headings."""
    headings = ("decision", "caution", "error probability", "B01", "statistic", "p-value", "n")
    columns = zip(headings, zip(*map(_batch_row, records), strict=True), strict=False)
    return [(heading, cells) for heading, cells in columns if heading != "caution" or any(cells)]


def batch_summary(
    result: Inference,
    tests: Mapping[str, Sequence[str]],
    columns: Sequence[Column],
    source: Sequence[Row] = (),
    posterior: str = "posterior_null(0.02)",
) -> Description:
    """Describe many tests like `result`.

    Args:
        tests: The "status", "decision" and "caution" of every test.
        columns: The table, which may leave tests out.
        posterior: How the reader gets Pr(H0 | data) at prior odds of 0.02.
    """
    outcomes = zip(tests["status"], tests["decision"], strict=True)
    found = Counter(decision if status == "ok" else None for status, decision in outcomes)
    kinds = {"reject": "reject H0", "no decision": "no decision", "accept": "accept H0"}
    counts = [f"{found[kind]} {words}" for kind, words in kinds.items()]
    if found[None]:
        counts.append(f"{found[None]} without a result")
    tally = f"{found.total()} test{'s' * (found.total() != 1)}: {', '.join(counts)}."
    meaning = [
        f"Each error probability is for its own test, {_odds(result)}. If most nulls are true, far "
        f"more of the rejections are false: for 1 real effect in 50, {posterior} gives the chance "
        "that H0 holds. B01 > 1 favours H0."
    ]
    if result.question.sign:
        meaning.append(f"To accept H0 means only that {_accepted(result)}.")
    if many := sum("dropped" in caution for caution in tests["caution"]):
        meaning.insert(0, f"Caution: {many} of them dropped a tenth or more of the data.")
    table = [*zip(*((heading, *cells) for heading, cells in columns), strict=True)]
    return Description(tally, meaning, [], table, _asked(result, source))


def methods(result: Inference) -> str:
    """Describe the method and the outcome for a paper."""
    null, alternative = result.hypotheses()
    settings = [f"the {label[0].lower()}{label[1:]} set to {x}" for label, x in _rule(result)]
    rule = f", with {' and '.join(settings)}" if settings else ""
    outcome = "no decision was reached"
    if result.decision != "no decision":
        error = from_log(result.log_error_probability)
        outcome = f"H0 was {result.decision}ed, with a conditional error probability of {error}"
    if result.accepted and result.question.sign:
        outcome += f", meaning only that {_accepted(result)}"
    pvalue = _pvalue(result.pvalue)
    return (
        f"We tested H0, that {null}, against H1, that {alternative}, by the "
        f"{result.question.title} in the unified Bayesian and conditional frequentist form of "
        f"Berger, Boukai and Wang (1997), using symcep {__version__}. "
        f"The prior under H1 was {prior(result)}{rule}. "
        f"With {_size(result)}, the Bayes factor for H0 was B01 = {from_log(result.log_b01)} and "
        f"{outcome} ({_statistic(result)}; p {'= ' * (pvalue[0] != '<')}{pvalue}; "
        f"{_effect(result)})."
    ) + "".join(f" {sentence}" for sentence in cautions.sentences(result))


def _verdict(result: Inference) -> tuple[str, str]:
    if result.decision == "no decision":
        return (
            "No decision: these data neither reject H0 nor accept it.",
            "Nothing is concluded, so there is no error probability. This is not evidence for H0.",
        )
    verdict = f"Reject H0: {result.hypotheses()[1]}."
    if result.accepted:
        verdict = f"Accept H0: {_accepted(result)}."
    error = from_log(result.log_error_probability)
    return verdict, f"The probability that this decision is wrong is {error}, {_odds(result)}."


def _accepted(result: Inference) -> str:
    """Say what accepting H0 shows. A one-sided test says nothing of the other side."""
    if not result.question.sign:
        return result.hypotheses()[0]
    subject, null = result.question.subject, setting(result.question.null)
    return f"{subject} is not {'above' if result.question.sign > 0 else 'below'} {null}"


def _odds(result: Inference) -> str:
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


def _pvalue(pvalue: SupportsFloat) -> str:
    return "< 1e-300" if float(pvalue) < 1e-300 else number(pvalue)


def _effect(result: Inference) -> str:
    values = [result.effect_size, *result.effect_interval()]
    size, low, high = (number(value, digits_apart(values, 3)) for value in values)
    sides = "two-sided " * abs(result.question.sign)
    return f"{result.effect_name} = {size}, {sides}95% confidence interval {low} to {high}"


def _size(result: Inference) -> str:
    sizes = [number(size, 6) for size in map(float, result.question.sizes)]
    parts = f" ({' + '.join(sizes)})" if 1 < len(sizes) <= 12 else ""
    return f"{number(result.n, 6)} {result.question.unit}{parts}"


def _rule(result: Inference) -> list[Row]:
    settings = (("Prior odds for H1", result.prior_odds10), ("Loss ratio", result.loss_ratio))
    return [(label, setting(value, 4)) for label, value in settings if np.any(value != 1)]


def _asked(result: Inference, source: Sequence[Row]) -> list[Row]:
    null, alternative = result.hypotheses()
    hypotheses = [("H0", null), ("H1", alternative), ("Prior under H1", prior(result))]
    return [("Test", result.question.title), *hypotheses, *_rule(result), *source]


def _batch_row(test: Record) -> Row:
    if test["status"] != "ok":
        cause = test["status"].partition(":")[0].partition(";")[0]
        return (f"({cause})", test["caution"], "", "", "", "", "")
    return (
        test["decision"],
        test["caution"],
        "" if test["decision"] == "no decision" else from_log(test["log_error_probability"]),
        from_log(test["log_b01"]),
        number(test["statistic"], 4),
        _pvalue(test["pvalue"]),
        number(test["n"], 6),
    )


def _first_of_batch(result: Inference) -> Description:
    tests = {name: np.ravel(values).tolist() for name, values in batch_fields(result).items()}
    indices = [*islice(np.ndindex(np.shape(result.log_b01)), _MOST_TESTS_SHOWN)]
    records = [{name: tests[name][place] for name in tests} for place in range(len(indices))]
    columns = [("index", [", ".join(map(str, at)) for at in indices]), *batch_columns(records)]
    found = batch_summary(result, tests, columns)
    if np.size(result.log_b01) > _MOST_TESTS_SHOWN:
        found.table.append(("...", *[""] * (len(columns) - 1)))
    return found
