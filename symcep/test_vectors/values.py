"""Computing the outputs, and proving those that can be proved."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from symcep.precise import Problem, SettledValue, VectorProblem, problem_of
from symcep.precise.enclosure import Enclosure, UnprovedError
from symcep.symbolic.vectors.record import AnyRecord
from symcep.test_vectors.designs import Design
from symcep.test_vectors.doubles import Written


class Request(NamedTuple):
    quantity: str
    at: Written | None = None


@dataclass(frozen=True)
class TestVector:
    """One input and its output.

    Attributes:
        value: Rounded to nearest; None if the solver refuses this input.
        double: The double that is nearest to the true value.
        proved: Whether both roundings are proved.
        note: Why they are not, or why there is no value.
    """

    design: Design
    request: Request
    value: str | None = None
    double: float | None = None
    proved: bool = False
    note: str = ""


def computed(
    record: AnyRecord, design: Design, requests: Sequence[Request], digits: int
) -> list[TestVector]:
    """The requests share their work, unless one of them is refused."""
    try:
        problem = problem_of(record, requests, design)
        values = problem.values(digits)
    except ValueError as error:
        if len(requests) == 1:
            return [TestVector(design, requests[0], note=str(error))]
        return [found for one in requests for found in computed(record, design, [one], digits)]
    outcomes = zip(requests, values, _proofs(problem, values, digits), strict=True)
    return [_vector(design, *outcome) for outcome in outcomes]


def _proofs(
    problem: Problem | VectorProblem, values: Sequence[SettledValue], digits: int
) -> Sequence[Enclosure | UnprovedError]:
    try:
        from symcep.precise.certify import prove
    except UnprovedError as missing:
        return [missing] * len(values)
    return prove(problem, values, digits)


def _vector(
    design: Design, request: Request, value: SettledValue, proof: Enclosure | UnprovedError
) -> TestVector:
    exact = value.exact
    if isinstance(proof, UnprovedError):
        note = str(proof)
    elif proof.unproved:
        note = f"unproved: {proof.unproved[0]}"
    else:
        exact = proof.exact
        one_double = exact is not None or len({repr(float(x)) for x in proof.texts}) == 1
        note = "" if one_double else "unproved: which of two doubles is the nearer"
    return TestVector(design, request, value.text, _double(value.text, exact), not note, note)


def _double(text: str, exact: Fraction | None) -> float:
    """A fraction can lie midway between two doubles, which its rounded text would hide."""
    nearest = float(text)
    return nearest if exact is None or abs(nearest) == float("inf") else float(exact)
