"""Proofs for a vector statistic: its formulas, and the law of B where it has a list of outcomes."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from itertools import islice
from operator import add

from flint import fmpq
from sympy import Add, Expr, Symbol

from symcep.precise.balls.formulas import enclosure
from symcep.precise.balls.parts import folded
from symcep.precise.balls.reals import Real, fraction, spend
from symcep.precise.balls.varying import exp
from symcep.precise.certify.lattice import PROOFS, Outcome, ProvedLattice
from symcep.precise.certify.model import ball
from symcep.precise.certify.prover import NESTED, Finding, Prover
from symcep.precise.compiler import nesting
from symcep.precise.compiler.rationals import exact_exponential
from symcep.precise.exact_arrays import element, outcomes
from symcep.precise.inputs import Exact, symbolic
from symcep.precise.quantities import QUANTITIES, Takes
from symcep.precise.vectors.problem import VectorProblem
from symcep.precise.vectors.values import Values
from symcep.symbolic.vectors.record import layers_of

MOST_OUTCOMES = 20_000
_TERM_COST = 4


class VectorProver(Prover):
    def __init__(self, problem: VectorProblem) -> None:
        self.problem, self.design, self.record = problem, problem.design, problem.design.record
        self.model_name, self.requests = self.record.name, problem.requests

    def obstacle(self, name: str) -> str | None:
        if QUANTITIES[name].formula:
            return NESTED.format(name) if nesting(self.problem.formula(name)) > 1 else None
        if not self.record.discrete:
            return "for several continuous statistics, proofs cover only B and the marginals"
        if name not in PROOFS:
            return "for a vector statistic, proofs do not cover the quantiles of B"
        if nesting(self.record.log_b01) > 1:
            return NESTED.format("B")
        if self._cells is None:
            return f"its outcomes must be listed, and there are more than {MOST_OUTCOMES:,}"
        return None

    @cached_property
    def _cells(self) -> list[tuple[Exact, ...]] | None:
        """Every outcome, unless there are too many."""
        found = list(islice(outcomes(self.design), MOST_OUTCOMES + 1))
        return found if len(found) <= MOST_OUTCOMES else None

    def attempt(self, bits: int) -> Callable[..., Finding]:
        formulas, problem = _Formulas(self.design), self.problem

        @cache
        def lattice() -> ProvedLattice:
            listed = [formulas.outcome(cells) for cells in self._cells or ()]
            return ProvedLattice(listed, symbolic(problem.odds), symbolic(problem.loss_ratio))

        def find(name: str, *at: Exact) -> Finding:
            if QUANTITIES[name].formula:
                truth = formulas.pointwise(problem.formula(name), at, name.startswith("log_"))
                return Finding(truth, (f"the derived formula for {name}",))
            observed = QUANTITIES[name].takes is Takes.STATISTIC
            truth = PROOFS[name](lattice(), *([formulas.outcome(at)] if observed else at))
            return Finding(truth, ("the derived formulas for B and for the marginals",))

        return find


class _Formulas:
    """The record's logarithms at the precision in force, each term found once for all outcomes."""

    def __init__(self, design: Values) -> None:
        self.design, self._term = design, cache(_enclosed)

    def logarithm(self, formula: Expr, values: Values) -> Real:
        terms = [self._term(*term) for term in _terms(formula, values)]
        spend(_TERM_COST * len(terms))
        return folded(add, terms)

    def pointwise(self, formula: Expr, cells: tuple[Exact, ...], in_logs: bool) -> Real:
        values = self.design.at(cells)
        exact = exact_exponential(_exact(formula, values), (), ())
        if in_logs:
            return fmpq(0) if exact == 1 else self.logarithm(formula, values)
        return exp(self.logarithm(formula, values)) if exact is None else fraction(exact)

    def outcome(self, cells: tuple[Exact, ...]) -> Outcome:
        record, values = self.design.record, self.design.at(cells)
        null, alternative = (self.logarithm(formula, values) for formula in record.log_marginals)
        return Outcome(
            folded(add, [null, -alternative]),
            (exp(null), exp(alternative)),
            partial(_exact, record.log_b01, values),
            lambda hypothesis: _exact(record.log_marginals[hypothesis], values),
        )


_Term = tuple[Expr, tuple[tuple[Symbol, Expr], ...]]


@cache
def _summands(formula: Expr) -> list[tuple[tuple[int, ...], Expr, list[Symbol]]]:
    layers = layers_of(formula).items()
    return [(axes, x, list(x.free_symbols)) for axes, layer in layers for x in Add.make_args(layer)]


def _terms(formula: Expr, values: Values) -> Iterator[_Term]:
    """Each term of a logarithm, with the exact values of its symbols."""
    number = cache(partial(element, values))
    for axes, term, symbols in _summands(formula):
        for index in values.along(axes):
            yield term, tuple((symbol, number(symbol, index)) for symbol in symbols)


def _enclosed(term: Expr, numbers: tuple[tuple[Symbol, Expr], ...]) -> Real:
    return enclosure(term, {symbol: ball(number) for symbol, number in numbers})


def _exact(formula: Expr, values: Values) -> Expr:
    return Add(*(term.xreplace(dict(numbers)) for term, numbers in _terms(formula, values)))
