"""The second half of a vector model's document: the test in numbers, and a worked example."""

import math
from functools import partial
from typing import Any

import numpy as np
from sympy import Basic, Rational, Tuple

from symcep.emit.documents.blocks import Block, Formula, Heading, Words, listed, say
from symcep.emit.documents.example import exact, worked_example
from symcep.emit.documents.plane import is_planar, regions_in_the_plane
from symcep.emit.documents.rounding import decimal, fixed, significant
from symcep.emit.documents.typesetter import Page
from symcep.emit.module import load_module
from symcep.symbolic.vectors.record import VectorRecord
from symcep.symbolic.vectors.steps import statistic_of, whole

_DRAWS = 200
# The worked example is the drawn outcome that decides with the log B nearest to this.
_TELLING_LOG_B = -2.0


class VectorExample:
    """The parts that show numbers, all of which come from the generated module."""

    def __init__(self, record: VectorRecord, page: Page) -> None:
        self._record, self._page, self._module = record, page, load_module(record)
        self._design = dict(self._module.INFO.example)
        self._critical = self._module.critical(**self._design)
        pairs = zip(record.parameters, record.examples[0], strict=True)
        self._settings = [(p, value) for p, value in pairs if p.keyword in self._design]
        shown: list[Words] = [
            (Formula(f"{page.inline(whole(p.symbol, record)).tex} = {_written(value)}"),)
            for p, value in self._settings
        ]
        self._at_example = say(" at {0}", listed(shown)) if shown else ()

    def cuts(self) -> Words:
        critical, page = self._critical, self._page
        signs = "≥≤" if critical.bounded else "=="
        levels = [
            page.say(f"${name} {sign} {significant(value)}$")
            if math.isfinite(value)
            else say(f"the test never {decision}s")
            for name, sign, value, decision in zip(
                "ra", signs, (critical.r, critical.a), ("reject", "accept"), strict=True
            )
        ]
        chances = [fixed(chance) for chance in (critical.no_decision0, critical.no_decision1)]
        return say(
            f"{{0}}{{1}}. {'The test uses these bounds. ' * bool(critical.bounded)}The probability"
            f" of no decision is {'at most ' * bool(critical.bounded)}${chances[0]}$ under $H_0$"
            f" and ${chances[1]}$ under $H_1$.",
            say("For example,{0}: ", self._at_example) if self._at_example else say("Here "),
            listed(levels),
        )

    def blocks(self, with_figures: bool) -> list[Block]:
        record, blocks = self._record, [Heading("A worked example"), *self._worked_example()]
        if with_figures and is_planar(record):
            blocks.append(regions_in_the_plane(record, self._module, self._page, self._at_example))
        return blocks

    def _worked_example(self) -> list[Block]:
        record, module = self._record, self._module
        drawn = np.unique(module.simulate(1, _DRAWS, **self._design), axis=0)
        drawn = np.vectorize(lambda x: float(decimal(x, 9 if x.is_integer() else 4)))(drawn)
        results = module.test(drawn, **self._design)
        distance = np.abs(results.log_b01 - _TELLING_LOG_B).round(6)
        outcome = drawn[np.lexsort([distance, np.isnan(results.error_probability)])[0]]
        observed = _as_tuple(outcome.tolist())
        name = self._page.inline(statistic_of(record)).tex
        code = [
            _as_code(observed),
            *(f"{p.keyword}={_as_code(value)}" for p, value in self._settings),
        ]
        return worked_example(
            record.name,
            self._page,
            say("{0} is observed{1}", Formula(f"{name} = {_written(observed)}"), self._at_example),
            code,
            module.test(outcome, **self._design),
        )


def _as_tuple(values: Any) -> Basic:
    listed = isinstance(values, list)
    return Tuple(*map(_as_tuple, values)) if listed else Rational(decimal(values, 9))


def _written(value: Basic) -> str:
    return f"({', '.join(map(_written, value))})" if isinstance(value, Tuple) else exact(value)


def _as_code(value: Basic) -> str:
    if isinstance(value, Tuple):
        return f"[{', '.join(map(_as_code, value))}]"
    return exact(value, partial(decimal, digits=9))
