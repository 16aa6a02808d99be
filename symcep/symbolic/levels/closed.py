"""F0, F1, ψ and the critical values in closed form, for the models in which they have one."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr, Function, S, Symbol, exp, log, powdenest, sqrt

from symcep.symbolic.display import exponential
from symcep.symbolic.levels.ends import MONOTONE, explicit_ends, inverse
from symcep.symbolic.nodes import Bound, GammaMass
from symcep.symbolic.record import Form, LawFormulas, ScalarRecord


@dataclass(frozen=True)
class ClosedForms:
    """Elementary formulas in `Record.level`, valid between the least and greatest values of B."""

    cdf0: Expr
    cdf1: Expr
    psi: Expr
    psi_inverse: Expr
    c: Expr | None


def closed_forms(record: ScalarRecord) -> ClosedForms | None:
    """Invert F0 and F1 outright, if B is monotone and both are elementary."""
    ends = explicit_ends(record)
    laws = record.laws
    if record.statistic.discrete or record.shape.form not in MONOTONE or not ends:
        return None
    if any(law.log_cdf.has(Bound) for law in laws):
        return None
    b = record.level
    cdf0, cdf1 = (_cdf_of_b(record, law, ends[0]) for law in laws)
    if any(not isinstance(f, exp | log) for f in (cdf0 + cdf1).atoms(Function) if f.has(b)):
        return None
    psi, psi_inverse = inverse(cdf0, b, 1 - cdf1), inverse(cdf1, b, 1 - cdf0)
    if psi is None or psi_inverse is None:
        return None
    return ClosedForms(cdf0, cdf1, psi, psi_inverse, _positive_root(cdf0 + cdf1 - 1, b))


def elementary_quantile(law: LawFormulas, t: Symbol, p: Expr) -> Expr | None:
    """The statistic at which its c.d.f. is p, if that c.d.f. can be undone step by step."""
    return None if law.log_cdf.has(Bound) else inverse(_elementary(law.log_cdf), t, p)


def _elementary(log_tail: Expr) -> Expr:
    """A gamma law of shape 1 is the exponential law."""
    return exponential(log_tail).replace(
        lambda node: isinstance(node, GammaMass) and node.shapes == (S.One,),
        lambda mass: exp(-mass.lower) - exp(-mass.upper),
    )


def _cdf_of_b(record: ScalarRecord, law: LawFormulas, end: Expr) -> Expr:
    tail = _elementary(law.log_sf if record.shape.form is Form.DECREASING else law.log_cdf)
    tail = tail.xreplace({record.statistic.symbol: end})
    return powdenest(tail.replace(exp, lambda x: exponential(x.expand())))


def _positive_root(formula: Expr, b: Symbol) -> Expr | None:
    """The root of a quadratic in b whose other root is negative."""
    polynomial = formula.as_poly(b)
    if polynomial is None or polynomial.degree() != 2:
        return None
    square, linear, constant = polynomial.all_coeffs()
    if not (square.is_positive and constant.is_negative):
        return None
    return (sqrt(linear**2 - 4 * square * constant) - linear) / (2 * square)
