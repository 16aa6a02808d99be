"""The public SymPy formulas of a derivation, in the user's own symbols.

`subs` followed by `evalf` gives the number that `value` gives. A closed form in b, such as b²/4 for
F0, holds between the least and the greatest values of B.
"""

from sympy import Expr

from symcep.precise.formulas.functions import standard, standard_exponential
from symcep.precise.formulas.law_of_b import law_of_b
from symcep.precise.formulas.roots import Quantity
from symcep.precise.quantities import Takes, find_quantity
from symcep.symbolic.record import ScalarRecord


def formula(record: ScalarRecord, name: str) -> Expr:
    """One of m0, m1, log_b01, cdf0, cdf1, psi, psi_inverse, psi_prime, conditioning_statistic,
    r, a and c."""
    declared = dict(record.declared)
    if name in ("m0", "m1"):
        marginal = record.laws[name == "m1"]
        return standard_exponential(marginal.log_density).xreplace(declared)
    if name == "log_b01":
        return standard(record.log_b01).xreplace(declared)
    quantity = find_quantity(name, record)
    law = law_of_b(record)
    body = law.quantity(name).xreplace(declared)
    if law.evaluates_itself:
        return body
    symbols = [declared.get(p.symbol, p.symbol) for p in record.parameters]
    takes = [record.level] if quantity.takes is Takes.LEVEL else []
    return Quantity.of(body, record, name, (*symbols, *takes))
