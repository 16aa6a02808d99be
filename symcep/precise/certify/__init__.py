"""Proven enclosures of a model's quantities, in Arb's ball arithmetic.

The ordinary solver gives a value, and it is then proved that the truth rounds to it. The proof
takes the derivation as given, and nothing that the solver found.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, log2

from symcep.precise.balls.reals import Undecided, allowing, ball_precision, operation_cost
from symcep.precise.certify.decimals import decimal_bounds
from symcep.precise.certify.prover import Prover
from symcep.precise.certify.scalar import ScalarProver
from symcep.precise.certify.vectors import VectorProver
from symcep.precise.enclosure import Enclosure, UnprovedError
from symcep.precise.precision import Attempt, PrecisionLost, running
from symcep.precise.problem import Problem
from symcep.precise.results import SettledValue
from symcep.precise.vectors.problem import VectorProblem

# For closed forms, and for integrals. Each attempt doubles the precision.
_MOST_BITS = (3000, 400)
_MARGIN = 24
# Some twenty seconds of operations, for one value to 40 digits.
_WORK = 3e7


def require_provable(problem: Problem | VectorProblem) -> None:
    """Raise an `UnprovedError` for what no amount of work would prove. This computes nothing."""
    prover = _prover(problem)
    for name, _ in prover.requests:
        if obstacle := prover.obstacle(name):
            raise prover.refusal(name, obstacle)


def enclose(problem: Problem | VectorProblem, digits: int) -> list[Enclosure]:
    """Bounds on each quantity: its exact value, or one unit either side of its rounded value.

    Raises:
        UnprovedError: If one of them cannot be proved.
    """
    require_provable(problem)
    found = []
    for outcome in prove(problem, problem.values(digits), digits):
        if isinstance(outcome, UnprovedError):
            raise outcome
        found.append(outcome)
    return found


def prove(
    problem: Problem | VectorProblem, values: Sequence[SettledValue], digits: int
) -> list[Enclosure | UnprovedError]:
    """For each of the solver's values, bounds around it or the reason that there are none."""
    prover, effort, wanted = _prover(problem), problem.effort, ceil(digits * log2(10)) + 12
    names = [name for name, _ in prover.requests]
    found: dict[int, Enclosure | UnprovedError] = {
        index: prover.refusal(name, obstacle)
        for index, name in enumerate(names)
        if (obstacle := prover.obstacle(name))
    }
    waiting = [index for index in range(len(names)) if index not in found]
    most_bits = max(_MOST_BITS[min(effort.nesting, 1)], 4 * (wanted + _MARGIN))
    work = dict.fromkeys(waiting, _WORK * operation_cost(wanted) * max(wanted / 150, 1) ** 2)
    # The second attempt keeps the brackets as they were, and locates their ends more finely.
    narrow, bits = wanted, wanted + _MARGIN
    while waiting and bits <= most_bits:
        guard = effort.size.guard(bits) + bits // 4
        with running(Attempt(bits, guard)), ball_precision(bits, guard):
            find = prover.attempt(narrow)
            for index in waiting[:]:
                name, at = prover.requests[index]
                earlier = found.get(index)
                try:
                    with allowing(work[index]) as account:
                        truth, given, unproved = find(name, *at)
                    bounds = decimal_bounds(truth, values[index].text, digits)
                    unproved += bounds.unproved
                    found[index] = replace(bounds, given=given, unproved=unproved)
                    hopeful = bool(unproved)
                except (ArithmeticError, ValueError) as error:
                    # What an earlier attempt could not decide says more than the limit on work.
                    if not (isinstance(earlier, Enclosure) or (earlier and account.left < 0)):
                        found[index] = prover.refusal(name, error)
                    hopeful = isinstance(error, Undecided | PrecisionLost)
                work[index] = account.left
                # A tie has one more attempt, in case it is only a near one.
                if not hopeful or isinstance(earlier, Enclosure):
                    waiting.remove(index)
        narrow, bits = bits - _MARGIN, 2 * bits
    return [found[index] for index in range(len(names))]


def _prover(problem: Problem | VectorProblem) -> Prover:
    return ScalarProver(problem) if isinstance(problem, Problem) else VectorProver(problem)
