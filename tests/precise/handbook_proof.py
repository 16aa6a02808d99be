"""Proves every digit of the handbook's Tables 1–5: `python -m tests.precise.handbook_proof`."""

from decimal import Decimal

import symcep
from symcep.emit.documents.blocks import Strong
from symcep.handbook.paper import tables
from symcep.precise import Problem
from symcep.precise.certify import enclose

_CUTS = [("a", None), ("accept_cut", None), ("reject_cut", None)]


def _problems(table, label):
    """The model, the requests and the design behind the numbers in one row, from left to right."""
    return {
        1: [("z_two_sided", [("pvalue", label), ("error_probability", label)], {"n": 20})],
        2: [("z_two_sided", _CUTS[:1], {"n": label, "k": 1, "delta": d}) for d in range(6)],
        3: [("z_one_sided", _CUTS, {"n": label, "k": 1})],
        4: [("t_two_sided", [*_CUTS, ("classical_cut", "0.05")], {"n": label})],
        5: [("anova", _CUTS[:1], {"n": label, "p": p}) for p in range(2, 11, 2)],
    }[table]


def prove_rows(chosen=slice(None)):
    """Check these rows of each table, and return the number of cells."""
    count = 0
    for number, table in enumerate(tables(), 1):
        for (label,), *cells in table.rows[chosen]:
            bounds = [
                enclosure
                for model, requests, design in _problems(number, label)
                for enclosure in enclose(Problem(symcep.derive(model).record, requests, design), 10)
            ]
            # Table 1 ends in a column of words.
            for enclosure, (text, *_) in zip(
                bounds, cells[: 2 if number == 1 else None], strict=True
            ):
                printed = Decimal(text.text if isinstance(text, Strong) else text)
                rounded = {end.quantize(printed) for end in (enclosure.lower, enclosure.upper)}
                assert rounded == {printed}, (number, label, printed, str(enclosure))
                count += 1
    return count


if __name__ == "__main__":
    print(f"{prove_rows()} cells proved")
