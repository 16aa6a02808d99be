"""Laying out a table of values as CSV, Markdown or LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Sequence

Cells = list[list[str]]


def two_way(
    header: Sequence[str], rows: Sequence[Sequence[str]], inputs: int, across: str
) -> Cells:
    """Spread the input column `across` over the columns. The first `inputs` columns are inputs."""
    index = header.index(across)
    quantities = header[inputs:]
    labels = list(dict.fromkeys(row[index] for row in rows))
    groups: dict[tuple[str, ...], dict[str, Sequence[str]]] = {}
    for row in rows:
        groups.setdefault((*row[:index], *row[index + 1 : inputs]), {})[row[index]] = row[inputs:]
    names = [f"{name} at {across}={label}" for label in labels for name in quantities]
    return [
        [*header[:index], *header[index + 1 : inputs], *names],
        *(
            [*key, *(cell for label in labels for cell in group[label])]
            for key, group in groups.items()
        ),
    ]


def _csv(cells: Cells) -> str:
    # A spreadsheet would run a heading that starts like a formula.
    header = ["'" + name if name.startswith(tuple("=+-@")) else name for name in cells[0]]
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([header, *cells[1:]])
    return out.getvalue()


def _markdown(cells: Cells) -> str:
    from symcep.emit.documents.characters import markdown_code

    header = list(map(markdown_code, cells[0]))
    rows = [header, *(["" if cell == "nan" else cell for cell in row] for row in cells[1:])]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * (width - 1) + ":" for width in widths])
    return "".join(f"| {' | '.join(map(str.rjust, row, widths))} |\n" for row in rows)


def _latex_number(text: str) -> str:
    text = re.sub(r"[eE]\+?(-?\d+)$", r"\\times10^{\1}", text).replace("inf", r"\infty")
    return "" if text == "nan" else "$" + re.sub(r"sqrt\((.*)\)", r"\\sqrt{\1}", text) + "$"


def _latex(cells: Cells) -> str:
    from symcep.emit.documents.characters import latex_text

    header, *body = (
        " & ".join(map(_latex_number if index else latex_text, row)) + r" \\"
        for index, row in enumerate(cells)
    )
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{'r' * len(cells[0])}}}",
        *(r"\toprule", header, r"\midrule"),
        *body,
        *(r"\bottomrule", r"\end{tabular}"),
    ]
    return "\n".join(lines) + "\n"


FORMATS: dict[str, Callable[[Cells], str]] = {"csv": _csv, "markdown": _markdown, "latex": _latex}
