"""A result in words. The terminal, the notebook and the reports all lay out these same texts."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from symcep import __version__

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
_WIDTH = 96
# A label must not steer the terminal.
_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {ord("\n")}, "?")
_MOST_TESTS_SHOWN = 10
_LOG_TEN = math.log(10)


class Summary(NamedTuple):
    """Everything that is shown of a result. `table` starts with its header."""

    verdict: str
    meaning: str
    evidence: list[Row]
    table: list[Row]
    details: list[Row]


def number(value: float, digits: int = 3) -> str:
    """Format a number to some significant digits, keeping all the digits of a modest integer."""
    if value != value:
        return "undefined"
    if abs(value) < 1e15 and (value == round(value) or 10**digits <= abs(value) + 0.5 < 1e6):
        return f"{value + 0.0:.0f}"
    return f"{value:.{digits}g}".replace("e+", "e").replace("e0", "e").replace("e-0", "e-")


def from_log(log_value: float, digits: int = 3) -> str:
    """Format e to this power, also beyond the range of doubles."""
    if abs(log_value) < 30:
        return number(math.exp(log_value), digits)
    if not math.isfinite(log_value):
        return number(math.exp(log_value))
    exponent, fraction = divmod(log_value / _LOG_TEN, 1)
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g}e{int(exponent) + int(carry)}"


def setting(values: ArrayLike, digits: int = 12) -> str:
    """Format a number that the user chose, which may differ within a batch."""
    array = np.ravel(values)
    return number(array[0], digits) if array.size and np.all(array == array[0]) else "as given"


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
    digits = _digits_apart([result.b01, result.r, result.a], 3)
    details = [
        ("Statistic", _statistic(result)),
        ("p-value", f"{_pvalue(result.pvalue)} (classical; not an error probability)"),
        ("Effect size", _effect(result)),
        ("n", _size(result)),
    ]
    evidence: list[Row] = [("Bayes factor", _bayes_factor(result, digits))]
    table = _boundaries(result, digits)
    return Summary(*_verdict(result), evidence, table, details + _asked(result, source))


def text(parts: Summary) -> str:
    """Lay out a summary for a terminal."""
    indent = 2 + max(len(label) for label, _ in parts.evidence + parts.details)
    blocks = [
        [_wrapped(sentence) for sentence in (parts.verdict, parts.meaning) if sentence],
        [_wrapped(words, label.ljust(indent)) for label, words in parts.evidence],
        _aligned(parts.table, indent - 2 if parts.evidence else 0),
        [_wrapped(words, label.ljust(indent)) for label, words in parts.details],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines).translate(_CONTROLS)


def _aligned(rows: Sequence[Row], first_width: int) -> list[str]:
    """Return the lines of a table with its columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[:1] = [max(width, first_width) for width in widths[:1]]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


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
    rule = "".join(f", and the {label.lower()} {words}" for label, words in _rule(result))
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


def _wrapped(words: str, label: str = "") -> str:
    hanging = " " * len(label)
    return textwrap.fill(
        words,
        _WIDTH,
        initial_indent=label,
        subsequent_indent=hanging,
        break_long_words=False,
        break_on_hyphens=False,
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


def _boundaries(result: DataResult, digits: int) -> list[Row]:
    r, a = number(result.r, digits), number(result.a, digits)
    rejects, accepts = result.r > -math.inf, result.a < math.inf
    on_b = {
        "reject": f"B01 <= {r}",
        "no decision": f"{r} < " * int(rejects) + "B01" + f" < {a}" * int(accepts),
        "accept": f"B01 >= {a}",
    }
    if not rejects and not accepts:
        on_b["no decision"] = "always"
    regions, symbol = result.regions(), result.statistic_name
    if all(_is_symmetric(intervals) for intervals in regions.values()):
        symbol = f"|{symbol}|"
        regions = {
            decision: [(max(low, 0), high) for low, high in intervals if high > 0]
            for decision, intervals in regions.items()
        }
    ends = [end for intervals in regions.values() for interval in intervals for end in interval]
    digits = _digits_apart(map(abs, [*ends, result.shown(result.tested)]), 4)
    rows: list[Row] = [("Decision", "Bayes factor", result.statistic_name)]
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


def _digits_apart(values: Iterable[float], least: int) -> int:
    """Return the digits that keep a value from looking equal to a boundary that it is not on."""
    distinct = {float(f"{value:.10g}") for value in values}
    apart = (d for d in range(least, 10) if len({f"{v:.{d}g}" for v in distinct}) == len(distinct))
    return next(apart, 10)


def _statistic(result: DataResult) -> str:
    words = f"{result.statistic_name} = {number(result.shown(result.tested), 4)}"
    if result.df is None:
        return words
    return f"{words}, df = {' and '.join(map(number, np.ravel(result.df)))}"


def _pvalue(pvalue: float) -> str:
    return "< 1e-300" if pvalue < 1e-300 else number(pvalue)


def _effect(result: DataResult) -> str:
    values = [result.effect_size, *result.effect_interval()]
    size, low, high = (number(value, _digits_apart(values, 3)) for value in values)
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
