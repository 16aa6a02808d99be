"""The public SymPy formulas of a derivation, in the user's own symbols.

They are the derivation's own definitions. `subs` followed by `evalf` works one out from its text,
with SymPy and mpmath alone.
"""

from sympy import And, Dummy, Expr, Ge, Le, Min, Or, Piecewise, Symbol, count_ops

from symcep.formulas.evaluation import Evaluable
from symcep.formulas.functions import Clamped, standard
from symcep.formulas.vectors import vector_formula
from symcep.formulas.where import Where
from symcep.symbolic.algebra import substituted
from symcep.symbolic.display import exponential, readable
from symcep.symbolic.levels import case, nodes, solved
from symcep.symbolic.levels.cases import design_facts
from symcep.symbolic.levels.ends import plain_log_b
from symcep.symbolic.record import ScalarRecord
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord

_LONGEST_PLAIN = 40
_LONGEST_UNNAMED = 90


def formula(record: AnyRecord, name: str) -> Expr:
    """The formula that `Derivation` has under this name."""
    if isinstance(record, VectorRecord):
        return vector_formula(record, name)
    declared = dict(record.declared)
    if name in ("m0", "m1", "log_b01", "posterior"):
        found = standard(_of_the_statistic(record, name)).xreplace(declared)
        return found if count_ops(found) <= _LONGEST_UNNAMED else Where(found)
    b = record.level
    wanted = {
        "cdf0": case.LEVEL_CDF[0](b),
        "cdf1": case.LEVEL_CDF[1](b),
        "psi": case.PSI(b),
        "psi_inverse": case.PSI_INVERSE(b),
        "psi_prime": case.PSI_SLOPE(b),
        "conditioning_statistic": Min(b, case.PSI_INVERSE(b), evaluate=False),
        "r": case.R,
        "a": case.A,
        "c": case.C,
    }[name]
    if record.statistic.discrete and name not in ("cdf0", "cdf1", "r", "a"):
        raise ValueError(
            f"{name} needs a continuous statistic, and that of {record.name} is discrete; "
            "r, a, cdf0 and cdf1 describe its test"
        )
    cases: dict[Expr, list[Expr]] = {}
    for condition, definitions in solved(record).cases:
        body = definitions.get(wanted, wanted)
        if name == "r" and isinstance(body, Min):
            # ψ⁻¹ is the slower of the two to work out, and is seldom the one needed.
            body = Piecewise((1, case.PSI(1) >= 1), (case.PSI_INVERSE(1), True))
        value = Where.closure(body, definitions)
        cases.setdefault(value, []).append(condition)
    public = [(_public(value, record), Or(*conditions)) for value, conditions in cases.items()]
    found = public[0][0] if len(public) == 1 else Piecewise(*public)
    return (Where(found) if found.is_Piecewise and found.has(Where) else found).xreplace(declared)


def _of_the_statistic(record: ScalarRecord, name: str) -> Expr:
    if name == "log_b01":
        return readable(plain_log_b(record))
    if name != "posterior":
        return exponential(record.closed_form(record.laws[name == "m1"].log_density))
    if record.effect is None or (posterior := record.effect.posterior) is None:
        raise ValueError(record.why_no_posterior)
    density, theta = exponential(record.closed_form(posterior.law.log_density)), posterior.variable
    # Only a limit that the parameter could pass is stated: a probability is below 1 anyway.
    x, own = Dummy(real=True), dict(record.declared)[theta.symbol]
    facts = design_facts(record).with_symbol(x)
    for condition in substituted(record.effect.conditions, {theta.symbol: x}):
        if hasattr(condition, "gts"):
            facts = facts.assuming(condition.gts - condition.lts)
    limits = [
        relation(own, end)
        for relation, end, side in ((Ge, theta.lower, 1), (Le, theta.upper, -1))
        if not (end.is_infinite or facts.is_nonnegative(side * (x - end)))
    ]
    return Piecewise((density, And(*limits)), (0, True))


def _public(formula: Where, record: ScalarRecord) -> Expr:
    """The formula in standard functions, and with no name that a substitution could reach."""
    design = {parameter.symbol for parameter in record.parameters}
    names = {head: _private(head) for head in formula.definitions if not head.args}

    def private(*parts: Expr) -> tuple[Expr, ...]:
        bound = {node.variable for part in parts for node in part.atoms(nodes.Binder)}
        bound |= set(parts[0].args if len(parts) > 1 else ()) - design
        own = names | {symbol: _private(symbol) for symbol in bound}
        return tuple(standard(part).xreplace(own) for part in parts)

    named = Where(*private(formula.body), *(private(*pair) for pair in formula.definitions.items()))
    if named.has(nodes.Binder, Clamped):
        return named
    plain = named.doit()
    return named if plain.has(Evaluable) or count_ops(plain) > _LONGEST_PLAIN else plain


def _private(symbol: Symbol) -> Symbol:
    """It has no sign, since an end of a range may be put in its place."""
    return Dummy(symbol.name, integer=True) if symbol.is_integer else Dummy(symbol.name)
