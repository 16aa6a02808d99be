"""The proof of each quantity of a model whose statistic is one number."""

from collections.abc import Callable

from flint import fmpq
from sympy import Expr

from symcep.precise.balls.reals import Real
from symcep.precise.certify.level_sets import shape_theorem
from symcep.precise.certify.model import ball
from symcep.precise.certify.prover import NESTED, Finding, Prover
from symcep.precise.certify.rule import Bracket, ProvedTest
from symcep.precise.compiler import nesting
from symcep.precise.inputs import Exact
from symcep.precise.law.interface import CDF0, CDF1, SF0, SF1, Tail
from symcep.precise.law.regions import PreciseTest
from symcep.precise.problem import Problem
from symcep.precise.quantities import QUANTITIES

_Proof = Callable[..., Real | None]


def _pointwise(name: str) -> _Proof:
    formula_of = QUANTITIES[name].formula
    assert formula_of is not None

    def prove(test: ProvedTest, t: Exact) -> Real:
        formula: Expr = formula_of(test.test.laws)
        if not name.startswith("log_"):
            return test.model.exponential(formula, ball(t))
        exact = test.model.fraction(formula, ball(t))
        return fmpq(0) if exact == 1 else test.model.at(formula, ball(t))

    return prove


def _statistic_tail(hypothesis: int | None, above: bool) -> _Proof:
    def prove(test: ProvedTest, t: Exact) -> Real:
        model, point = test.model, ball(t)
        law = model.laws.effect.law if hypothesis is None else model.record.laws[hypothesis]
        point = next((end for end in (model.lower, model.upper) if end == point), point)
        run = (point, model.upper) if above else (model.lower, point)
        return model.probability(law, [] if run[0] is run[1] else [run])

    return prove


def _of_tail(tail: Tail) -> dict[str, _Proof]:
    name = f"{'sf' if tail.above else 'cdf'}{tail.hypothesis}"
    return {
        f"statistic_{name}": _statistic_tail(*tail),
        name: lambda test, b: test.tail(tail, Bracket.at(test.level(b))),
        f"{name}_inverse": lambda test, chance: test.quantile(tail, chance),
    }


def _cuts(name: str, level: Callable[..., Bracket], accept: bool) -> dict[str, _Proof]:
    return {
        f"{name}_cut": lambda test, *at: test.cut(level(test, *at), True, accept),
        f"{name}_lower_cut": lambda test, *at: test.cut(level(test, *at), False, accept),
    }


_PROOFS: dict[str, _Proof] = {
    **{
        name: _pointwise(name)
        for plain in ("m0", "m1", "b01", "density")
        for name in (plain, f"log_{plain}")
    },
    "cdf": _statistic_tail(None, above=False),
    "sf": _statistic_tail(None, above=True),
    **{name: proof for tail in (CDF0, CDF1, SF0, SF1) for name, proof in _of_tail(tail).items()},
    "pvalue": ProvedTest.pvalue,
    "error_probability": ProvedTest.error_probability,
    "psi": ProvedTest.psi,
    "psi_inverse": lambda test, b: test.psi(b, SF0),
    "psi_prime": ProvedTest.psi_prime,
    "conditioning_statistic": ProvedTest.conditioning_statistic,
    "r": lambda test: test.critical_value(accept=False),
    "a": lambda test: test.critical_value(accept=True),
    "c": ProvedTest.c,
    "u_star": ProvedTest.u_star,
    "no_decision0": lambda test: test.no_decision(0),
    "no_decision1": lambda test: test.no_decision(1),
    **_cuts("reject", lambda test: test.boundary(False), accept=False),
    **_cuts("accept", lambda test: test.boundary(True), accept=True),
    **_cuts("classical", ProvedTest.classical, accept=False),
    "classical_beta": ProvedTest.classical_beta,
}


class ScalarProver(Prover):
    def __init__(self, problem: Problem) -> None:
        names = {id(quantity): name for name, quantity in QUANTITIES.items()}
        self.problem, self.model_name = problem, problem.laws.record.name
        self.requests = [(names[id(quantity)], at) for quantity, at in problem.requests]

    def obstacle(self, name: str) -> str | None:
        if name not in _PROOFS:
            return "proofs do not cover the posterior or the slope of log B"
        laws, own = self.problem.laws, QUANTITIES[name].formula
        if own:
            formulas = {name: own(laws)}
        else:
            formulas = {"B": laws.record.log_b01, "F0": laws.marginals[0].log_cdf}
            if not name.startswith(("cdf0", "sf0", "pvalue", "classical")):
                formulas["F1"] = laws.marginals[1].log_cdf
            if name == "classical_beta":
                formulas["the law at the effect"] = laws.effect.law.log_cdf
        nested = (what for what, formula in formulas.items() if nesting(formula) > 1)
        return next(map(NESTED.format, nested), None)

    def attempt(self, bits: int) -> Callable[..., Finding]:
        problem = self.problem
        test = ProvedTest(PreciseTest(problem.laws, problem.odds, problem.loss_ratio), bits)

        def find(name: str, *at: Exact) -> Finding:
            test.unproved.clear()
            truth = _PROOFS[name](test, *at)
            return Finding(truth, self._given(name), tuple(test.unproved))

        return find

    def _given(self, name: str) -> tuple[str, ...]:
        if QUANTITIES[name].formula:
            return (f"the derived formula for {name}",)
        record = self.problem.laws.record
        if theorem := shape_theorem(record):
            shape = f"the shape of B ({record.shape.form}), by the rule '{theorem.rule}'"
        else:
            shape = "the kinks, jumps and symmetry of B; the rest of its shape is proved here"
        return "the derived formulas for B and for the laws of the statistic", shape
