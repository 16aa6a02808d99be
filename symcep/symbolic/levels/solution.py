"""The second half of a derivation, in the best form that the model allows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from sympy import And, Basic, Expr, Min, Or, S, Symbol

from symcep.symbolic.levels import symmetry
from symcep.symbolic.levels.case import FACTOR, PSI, PSI_INVERSE, PSI_SLOPE, A, C, Case, R, equals
from symcep.symbolic.levels.cases import by_shape
from symcep.symbolic.levels.ends import MONOTONE
from symcep.symbolic.levels.one_end import OneEnd
from symcep.symbolic.levels.pieces import Atoms, Pieces
from symcep.symbolic.levels.two_ends import TwoEnds
from symcep.symbolic.record import Equation, Form, ScalarRecord, Status, Step, Topic

_TOPICS = (Topic.LAW_OF_B, Topic.PAIRING, Topic.CRITICAL)


@dataclass(frozen=True)
class LevelFormulas:
    """F0, F1, ψ and the critical values.

    Attributes:
        cases: Pairs (a condition on the design, the definitions that hold under it).
        steps: The same definitions, to be read.
        regions: Where the test rejects and where it accepts, if named ends say so simply.
    """

    cases: tuple[tuple[Basic, dict[Expr, Expr]], ...]
    steps: tuple[Step, ...]
    regions: tuple[Basic, Basic] | None


def has_atoms(record: ScalarRecord) -> bool:
    """Whether some value of B may have a positive probability."""
    return record.statistic.discrete or record.shape.has_atoms


def level_steps(record: ScalarRecord) -> tuple[Step, ...]:
    """The steps from the shape of B to the critical values."""
    return solved(record).steps


def solved(record: ScalarRecord) -> LevelFormulas:
    """The law of B and all that follows from it, which need only B, its shape and the two laws."""
    earlier = (s for s in record.steps if s.topic not in (*_TOPICS, Topic.POSTERIOR))
    return _solved(replace(record, steps=tuple(earlier)))


@lru_cache(maxsize=64)
def _solved(record: ScalarRecord) -> LevelFormulas:
    cases = [_form(narrowed, condition) for condition, narrowed in by_shape(record)]
    told = [[*case.law(), *_pairing(case, record)] for case in cases]
    steps = []
    for topic in _TOPICS:
        conditions: dict[Step, list[Basic]] = {}
        for case, own in zip(cases, told, strict=True):
            for step in (step for step in own if step.topic is topic):
                conditions.setdefault(step, []).append(case.condition)
        shared = [step for step, listed in conditions.items() if len(listed) == len(cases)]
        steps += [*_labelled({s: c for s, c in conditions.items() if s not in shared}), *shared]
    definitions = tuple((case.condition, case.definitions) for case in cases)
    return LevelFormulas(definitions, tuple(steps), None if cases[1:] else cases[0].regions())


def _form(record: ScalarRecord, condition: Basic) -> Case:
    shape = record.shape
    if has_atoms(record):
        return Atoms(record, condition)
    if shape.breaks or shape.form in (Form.GENERAL, Form.ONE_TURN):
        return Pieces(record, condition)
    if (centre := symmetry.centre(record)) is not None or shape.form in MONOTONE:
        return OneEnd(record, condition, centre)
    return TwoEnds(record, condition)


def _pairing(case: Case, whole: ScalarRecord) -> list[Step]:
    if isinstance(case, Atoms):
        return [*case.pairing(), *case.critical()]
    image = symmetry.swapping(whole) or symmetry.swapping(case.record)
    steps = [*case.pairing(), *case.critical()] if image is None else _by_symmetry(case, image)
    s = Symbol("s")
    text = (
        "Given {0}, B is {1} or {2}. Their weights are in the ratio {1} to 1 under the null"
        " hypothesis, and {2} to 1 under the alternative. So the chance of the smaller value is {3}"
        " under the null, and that of the larger is {4} under the alternative: these conditional"
        " error probabilities equal the posterior probabilities at even prior odds."
    )
    terms = (equals(Symbol("S"), s), s, PSI(s), s / (1 + s), 1 / (1 + PSI(s)))
    smaller = Min(
        FACTOR, 1 / FACTOR if symmetry.swapping(whole) else PSI_INVERSE(FACTOR), evaluate=False
    )
    equations = [Equation(Symbol("S"), smaller)]
    return [*steps, case.step(Topic.PAIRING, "conditioning statistic", text, terms, equations)]


def _by_symmetry(case: Case, image: Expr) -> list[Step]:
    """B under H0 has the law of 1/B under H1, whatever its shape."""
    b = case.b
    partners = {PSI(b): 1 / b, PSI_INVERSE(b): 1 / b, PSI_SLOPE(b): -1 / b**2}
    pairing, critical = (
        tuple(Equation(case.define(name, value), value) for name, value in values.items())
        for values in (partners, dict.fromkeys((R, A, C), S.One))
    )
    text = (
        "Replacing {0} by {1} exchanges m0 and m1, and turns B into {2}. So each value of B is"
        " paired with its reciprocal."
    )
    terms, decides = (
        (case.t, image, 1 / FACTOR),
        "The value 1 is its own partner, so the test always decides.",
    )
    return [
        Step(Topic.PAIRING, "symmetry", text, terms, pairing, status=Status.PROVED),
        Step(Topic.CRITICAL, "symmetry", decides, (), critical, status=Status.PROVED),
    ]


def _labelled(conditions: dict[Step, list[Basic]]) -> Iterator[Step]:
    """Each step with its case, and without the formulas that the case before it shares."""
    before: dict[str, tuple[Equation, ...]] = {}
    for step, listed in conditions.items():
        new = tuple(e for e in step.equations if e not in before.get(step.rule, ()))
        before[step.rule] = step.equations
        text = f"Case {{{len(step.terms)}}}. {step.text}"
        if new != step.equations:
            text += f" The {'other ' * bool(new)}formulas are those of the last case."
        common = set.intersection(*(set(And.make_args(condition)) for condition in listed))
        condition = And(*common) if common else Or(*listed)
        yield replace(step, text=text, terms=(*step.terms, condition), equations=new)
