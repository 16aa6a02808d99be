"""Finding rows of means, totals and the like, which would pass for observations.

Such a row has a label unlike the others in its column, and values that are a statistic of other
rows. Either may happen by chance, so the less odd the label, the closer the values must match.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from itertools import islice, pairwise, repeat, takewhile
from math import inf, prod

import numpy as np

from symcep.analysis.data.checks import quietly
from symcep.analysis.data.tables.cells import Labels, is_missing, is_number, tidied
from symcep.runtime import Flags, Floats, Indices

# The largest chance of a coincidence at which a row is refused, by what its label is like.
_OTHER_FORM = 1.0  # a word among numbers or codes, at either end of the table
_RARE = 0.3  # the same amid the data; at an end, a lone label, a blank, or a label among blanks
_NAME = 1e-3  # one word among many
_UNLABELLED = 1e-6
# One of these words makes a name odd. With an odd label they refuse a total that is out of date.
_TELLING = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
# Bounds on the work: the rows of one block of summaries, and the columns and groups looked at.
_MOST_ROWS = 12
_MOST_COLUMNS = 8


@quietly
def refuse_summary_rows(
    ends: Mapping[int, Sequence[str]],
    rows: Indices,
    numbers: Mapping[int, Floats],
    labels: Mapping[int, Labels],
) -> None:
    """Refuse a table in which some rows summarise others.

    Args:
        ends: All cells of the first and of the last rows, by each row's index.
        rows: Each row's number, for the message.
        numbers: The wanted columns of numbers by their places, and `labels` those of labels.
    """
    if not numbers:
        return
    values = np.array([*islice(numbers.values(), _MOST_COLUMNS)])
    # A row with no value, or with no label where one is needed, is never used as data.
    used = np.isfinite(values).any(axis=0)
    used &= ~np.any([column.missing() for column in labels.values()], axis=0)
    ends = {index: cells for index, cells in ends.items() if used[index]}
    if len(ends) < 3:
        return
    others = [place for place in range(len(next(iter(ends.values())))) if place not in numbers]
    places = sorted({*labels, *others[:_MOST_COLUMNS], *others[-1:]})
    columns = [{index: tidied(ends[index][place]) for index in ends} for place in places]
    if 0 in numbers and not labels:
        columns.append({})
    for column in columns:
        if found := _summaries(column, values, used, [*labels.values()]):
            named = ", ".join(
                f"{rows[index]} ({column[index][:40]!r})" if column.get(index) else f"{rows[index]}"
                for index in found
            )
            subject = f"rows {named} look" if found[1:] else f"row {named} looks"
            raise ValueError(
                f"{subject} like a summary of other rows, such as a mean or a total; remove all "
                "summaries, or give --all-rows if these are observations"
            )


def _summaries(
    column: Mapping[int, str], values: Floats, used: Flags, groups: Sequence[Labels]
) -> list[int]:
    """Return the summary rows that one column's labels point to. `column` is empty for none."""
    last: list[int] = np.flatnonzero(used)[-_MOST_ROWS:].tolist()

    def chance(index: int, data: Flags) -> float:
        pools = (values[:, pool] for pool in _pools(index, data, used, groups))
        closing = not data[index:].any()
        return min((_coincidence(values[:, index], pool, closing) for pool in pools), default=inf)

    if odd := _odd_labels([*column.values()]):
        data = used.copy()
        data[[index for index, label in column.items() if label in odd]] = False
        found = []
        for label, limit in islice(odd.items(), _MOST_ROWS):
            own = [index for index in column if column[index] == label][-_MOST_COLUMNS:]
            stale = _is_telling(label) and len(own) == 1 and own[0] in last[-3:]
            if stale or all(chance(index, data) <= limit for index in own):
                found += own
        if found:
            return sorted(found)
    if column and 2 * [*_forms(column.values()).values()].count("word") <= len(column):
        return []
    # Among names, or with no labels, any of the last rows may be the first that is not data.
    for place, first in enumerate(last):
        data, joint = used & (np.arange(len(used)) < first), 1.0
        limit = _NAME if column else _UNLABELLED
        limit = _OTHER_FORM if _is_telling(column.get(first, "")) else limit
        for end, index in enumerate(last[place:], place + 1):
            if (joint := joint * chance(index, data)) == inf:
                break
            if joint <= limit and (index > first or index == last[-1]):
                return last[place:end]
    return []


def _forms(labels: Iterable[str]) -> dict[str, str]:
    """Say of each label whether it is a blank, a number, a code such as S01, or a word."""
    stems = {label: re.sub(r"\d+", "0", label) for label in labels}
    shared = Counter(stems.values())

    def form(label: str) -> str:
        if is_missing(label):
            return "blank"
        if is_number(label) or label[0].isdigit():
            return "number"
        return "code" if shared[stems[label]] > 1 else "word"

    return {label: form(label) for label in stems}


def _is_telling(label: str) -> bool:
    return label.strip(" :").casefold() in _TELLING


def _odd_labels(texts: Sequence[str]) -> dict[str, float]:
    """Return the labels that are unlike the rest, each with its limit on a coincidence."""
    counts, form = Counter(texts), _forms(texts)
    forms = Counter(map(form.__getitem__, texts))
    # A short table may have more rows of summaries than of data.
    usual = max(forms, key=lambda x: forms[x] * (3 if x in ("number", "code") else 1), default="")
    in_runs = {label for label, following in pairwise(texts) if label == following}
    repeats = 2 * sum(count for count in counts.values() if count > 2) >= len(texts)
    is_sorted = 2 * sum(counts[label] for label in in_runs) >= len(texts)

    def is_odd(label: str) -> bool:
        lone = repeats if counts[label] == 1 else is_sorted and label not in in_runs
        return form[label] != "number" and (lone or form[label] != usual)

    outermost = {*takewhile(is_odd, texts), *takewhile(is_odd, reversed(texts))}
    odd = {}
    for label in filter(is_odd, reversed(counts)):
        among_numbers = form[label] == "word" and usual in ("number", "code")
        if label in outermost:
            odd[label] = _OTHER_FORM if among_numbers or _is_telling(label) else _RARE
        elif among_numbers:
            odd[label] = _RARE
    return odd if len(odd) < len(counts) else {}


def _pools(index: int, data: Flags, used: Flags, groups: Sequence[Labels]) -> Iterator[Flags]:
    """Yield the sets of rows that a row may summarise."""
    yield data
    # The rows between two blocks of summaries share a number.
    block = np.cumsum(used & ~data)
    if (above := np.flatnonzero(data[:index])).size:
        yield data & (block == block[above[-1]])
    alike = [data & (group.codes == group.codes[index]) for group in groups]
    for group, rows in zip(groups, alike, strict=True):
        if rows.any():
            yield rows
        else:
            # The group's own column holds the odd label, so any of its groups may be meant.
            codes = {*np.unique(group.codes[data])[:_MOST_COLUMNS], *group.codes[above[-1:]]}
            within = reduce(np.logical_and, filter(np.any, alike), data)
            yield from (within & (group.codes == code) for code in codes)
    if len(groups) > 1:
        yield reduce(np.logical_and, filter(np.any, alike), data)


def _coincidence(cells: Floats, pool: Floats, closing: bool) -> float:
    """Return roughly the chance that a row of data matches the pool's statistics so well."""
    filled = np.isfinite(cells)
    matches = [*map(_cell_coincidence, cells[filled].tolist(), pool[filled], repeat(closing))]
    chances, usual = zip(*matches, strict=True)
    if min(chances) == inf:
        return inf
    # One column may have been summarised in some other way, if the others leave little doubt.
    return float(prod(min(chance, 100) for chance in chances)) * (1 if any(usual) else 5)


def _cell_coincidence(value: float, pool: Floats, closing: bool) -> tuple[float, bool]:
    """Return that chance for one cell, and whether it holds a mean or a sum.

    Args:
        closing: Whether no data follow the row. Elsewhere only a mean or a sum is looked for.
    """
    data = pool[np.isfinite(pool)]
    if len(data) < 2 or (value in (0, 1) and np.isin(data, (0, 1)).all()):
        return inf, False
    unit, mean, deviation = _unit(value), data.mean(), data.std(ddof=1)
    # Nobody rounds a summary to one digit.
    rounded_to = unit if abs(value) >= 10 or unit < 1 else 0.1 * bool(value)
    tolerance = 0.51 * rounded_to + 1e-9 * abs(value)
    usual = [mean, data.sum()]
    # These seldom stand alone, and each is one more way to match by chance.
    spreads = [deviation, data.std(), deviation / np.sqrt(len(data)), deviation**2]
    further = [*spreads, np.median(data), data.min(), data.max(), len(data)] * closing
    matches = [np.any(abs(np.array(group) - value) <= tolerance) for group in (usual, further)]
    if not any(matches):
        return inf, False
    # The share of a heavy-tailed law like the data's that rounds to the value.
    chance = unit * deviation / (deviation**2 + (value - mean) ** 2) if deviation else 1
    if len(data) > 3 and unit < min(map(_unit, data[-100:].tolist())):
        chance /= 100
    return float(min(chance, 1)), bool(matches[0])


def _unit(value: float) -> float:
    """Return the place value of a number's last digit."""
    return 1.0 if value.is_integer() else 10.0 ** int(Decimal(repr(value)).as_tuple().exponent)
