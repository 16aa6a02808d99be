"""The tables and the figure of Berger, Boukai and Wang (1997), recomputed.

Each line of printed.csv is a row as the paper prints it: the table's number, the row's label, and
its cells. They are used only to mark the cells that differ.
"""

import csv
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from symcep.emit.documents.blocks import Figure, Panel, Strong, Table, Words, say
from symcep.emit.documents.figures import curve, linear_axis
from symcep.emit.documents.rounding import fixed
from symcep.generated import anova, multisample, z_one_sided, z_two_sided


def _printed(table: int) -> dict[str, list[str]]:
    with Path(__file__).with_name("printed.csv").open(encoding="utf-8", newline="") as file:
        return {label: cells for number, label, *cells in csv.reader(file) if int(number) == table}


def _labels(table: int) -> np.typing.NDArray[np.float64]:
    return np.array([float(label) for label in _printed(table)])


def _cell(value: float, printed: str) -> Words:
    """The value to the printed places, and the printed one if it is off by more than the last."""
    places = len(printed.partition(".")[2])
    text = fixed(value, max(places, 3))
    if abs(Decimal(value) - Decimal(printed)) <= Decimal(1).scaleb(-places):
        return (text,)
    return Strong(text), f" ({printed})"


def _table(number: int, head: Sequence[str], columns: Sequence[ArrayLike], caption: str) -> Table:
    rows = (
        ((label,), *map(_cell, values, printed))
        for (label, printed), values in zip(
            _printed(number).items(), np.transpose(np.array(columns)), strict=True
        )
    )
    return Table("r" + "l" * len(columns), tuple(map(say, head)), tuple(rows), say(caption))


def _table1() -> Table:
    result = z_two_sided.test(_labels(1), n=20, k=2)
    accept, reject = result.critical.accept.upper[0], result.critical.reject.lower[1]
    table = _table(
        1,
        ("$|z|$", "p-value", "Reported error"),
        (result.pvalue, result.error_probability),
        "The two-sided normal test at $n = 20$, $k = 2$ and $Δ = 0$. It makes no decision for"
        f" ${fixed(accept)} < |z| < {fixed(reject)}$."
        " The classical test of size $0.05$ rejects for $|z| ≥ 1.96$, and always reports $0.05$.",
    )
    rows = (
        (*row, (str(decision),)) for row, decision in zip(table.rows, result.decision, strict=True)
    )
    return Table(table.columns + "l", (*table.head, ("Decision",)), tuple(rows), table.caption)


def _table2() -> Table:
    return _table(
        2,
        ("$kn$", *(f"$|Δ| = {delta}$" for delta in range(6))),
        [z_two_sided.critical(n=_labels(2), k=1, delta=delta).a for delta in range(6)],
        "The critical value $a$ of the two-sided normal test; $r = 1$.",
    )


def _table3() -> Table:
    found = z_one_sided.critical(n=_labels(3), k=1)
    return _table(
        3,
        ("$kn$", "$a$", "$z_a$", "$z_r$"),
        (found.a, found.accept.upper[:, 0], found.reject.lower[:, 0]),
        "The one-sided normal test, which accepts for $z ≤ z_a$ and rejects for $z ≥ z_r$.",
    )


def _table4() -> Table:
    n = _labels(4)
    found = multisample.critical(n=n, p=1)
    cuts = np.sqrt([found.accept.upper[:, 0], found.reject.lower[:, 0]])
    return _table(
        4,
        ("$n$", "$a$", "$|t|_a$", "$|t|_r$", "Classical"),
        (found.a, *cuts, stdtrit(n - 1, 0.975)),
        "The test of one normal mean with unknown variance, in which $y = t^2$. It accepts up to"
        " $|t|_a$ and rejects from $|t|_r$. The last column is the classical cut at size $0.05$.",
    )


def _table5() -> Table:
    groups = range(2, 11, 2)
    return _table(
        5,
        ("$n$", *(f"$p = {p}$" for p in groups)),
        [anova.critical(n=_labels(5), p=p).a for p in groups],
        "The critical value $a$ of the analysis of variance of $p$ groups of $n$; $r = 1$.",
    )


def tables() -> list[Table]:
    """Tables 1 to 5."""
    return [_table1(), _table2(), _table3(), _table4(), _table5()]


def figure() -> Figure:
    """Figure 1: the two no-decision bands of the two-sided normal test, against Δ."""
    deltas = np.linspace(-4, 4, 65)
    found = z_two_sided.critical(n=10, k=1, delta=deltas)
    outer = found.reject.upper[:, 0], found.reject.lower[:, 1]
    inner = found.accept.lower[:, 0], found.accept.upper[:, 0]
    around = [*deltas, *deltas[::-1]]
    curves = (
        curve("reject", (-4, 4, 4, -4), (-7, -7, 7, 7), ("reject",)),
        curve("undecided", around, [*outer[0], *outer[1][::-1]], ("no decision",)),
        curve("accept", around, [*inner[0], *inner[1][::-1]], ("accept",)),
        *(curve("dashed", deltas, z, () if i else say("$z_r^{±}$")) for i, z in enumerate(outer)),
        *(curve("solid", deltas, z, () if i else say("$z_a^{±}$")) for i, z in enumerate(inner)),
    )
    panel = Panel(
        linear_axis(say("$Δ$"), -4, 4, 8), linear_axis(say("$z$"), -7, 7, 7), curves, 0.75
    )
    caption = say(
        "The regions of the two-sided normal test at $kn = 10$. As $|Δ|$ grows, the no-decision"
        " bands first widen a little, and then narrow."
    )
    return Figure((panel,), caption, height=0.5)
