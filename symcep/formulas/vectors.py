"""The public formulas of a model with a vector statistic. An array is an `IndexedBase`."""

from sympy import Add, And, Expr, Ge, IndexedBase, Le, Piecewise, Sum, Symbol

from symcep.formulas.functions import standard
from symcep.symbolic.display import readable
from symcep.symbolic.vectors.record import VectorRecord, layers_of
from symcep.symbolic.vectors.steps import indices, limits, product_form


def vector_formula(record: VectorRecord, name: str) -> Expr:
    """The formula that `Derivation` has under this name."""
    if name == "log_b01":
        layers = ((readable(x), axes) for axes, x in layers_of(record.log_b01).items())
        found = Add(*(Sum(x, *limits(record, axes)) if axes else x for x, axes in layers))
    elif name in ("m0", "m1"):
        found = product_form(record, record.log_marginals[name == "m1"])
    elif name == "posterior":
        found = _posterior(record)
    else:
        raise ValueError(
            f"{name} has no formula for a vector statistic, as that of {record.name} is; `value` "
            "and the module give its numbers"
        )
    return _as_declared(record, standard(found))


def _posterior(record: VectorRecord) -> Expr:
    if record.posterior is None:
        raise ValueError(record.why_no_posterior)
    density, declared = product_form(record, record.posterior.log_density), _declared(record)
    inside = [
        relation(declared[v.symbol.name], end)
        for v in record.posterior.variables
        if not record.shape(v.symbol)
        for relation, end in ((Ge, v.lower), (Le, v.upper))
        if not end.is_infinite
    ]
    return Piecewise((density, And(*inside)), (0, True))


def _declared(record: VectorRecord) -> dict[str, Symbol]:
    return {symbol.name: own for symbol, own in record.declared}


def _as_declared(record: VectorRecord, formula: Expr) -> Expr:
    """The formula in the user's symbols, with each array indexed and each total written out."""
    for total, node in reversed(record.totals_in(formula)):
        formula = formula.xreplace(
            {total: Sum(standard(readable(node.term)), *limits(record, node.axes))}
        )
    declared, letters = _declared(record), indices(record)

    def element(symbol: Symbol) -> Expr:
        own, axes = declared.get(symbol.name, symbol), record.shape(symbol)
        return IndexedBase(own)[tuple(letters[axis] for axis in axes)] if axes else own

    return formula.xreplace({symbol: element(symbol) for symbol in formula.atoms(Symbol)})
