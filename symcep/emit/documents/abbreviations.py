"""Naming the parts that a derivation repeats."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sympy import (
    Add,
    Basic,
    Dummy,
    Expr,
    Integral,
    LambertW,
    Monomial,
    Mul,
    Poly,
    S,
    Symbol,
    Tuple,
    linsolve,
    ordered,
    preorder_traversal,
)
from sympy.core.function import AppliedUndef

from symcep.emit.documents.algebra import size
from symcep.emit.documents.roles import Roles
from symcep.emit.documents.special import Group, NormalDensity, Summation, Total
from symcep.emit.documents.tidy import tidy
from symcep.symbolic.factoring import factor_product
from symcep.symbolic.nodes import Written

_LEAST_SAVING = 7
_MOST_NAMES = 5


def repeated_parts(formulas: Sequence[Basic], roles: Roles) -> dict[Expr, Symbol]:
    """A symbol for each tidied part that is worth one. A later part may hold an earlier symbol."""
    names: dict[Expr, Symbol] = {}
    roots = Counter(x for formula in formulas for x in _radicands(formula, roles))
    # A product under a root, as kn is, comes first, since sums such as 1 + kn hold it.
    for product in [x for x in ordered(roots) if roots[x] * size(x) >= _LEAST_SAVING + 1][-1:]:
        names[product] = Dummy("part", positive=True)
        formulas = [abbreviated(formula, product, names[product]) for formula in formulas]
        roles = replace(roles, design=roles.design | {names[product]})
    while len(names) < _MOST_NAMES:
        counts = Counter(part for formula in formulas for part in _parts(formula))
        savings = {
            part: (counts[part] - 1) * (size(part) - 0.75 + 1.5 * part.has(Dummy))
            for part in ordered(counts)
            if _deserves_name(part, counts[part], roles)
        }
        best = max(savings, key=savings.__getitem__, default=None)
        if best is None or savings[best] < _LEAST_SAVING:
            break
        names[best] = Dummy("part")
        formulas = [abbreviated(formula, best, names[best]) for formula in formulas]
    return names


def abbreviated(formula: Basic, part: Expr, name: Symbol) -> Basic:
    """The formula with a name for a part, or for a power of it if that is a product."""
    if not (part.is_Mul and name.is_positive):
        return formula.xreplace({part: name, -part: -name} if part.is_Mul else {part: name})

    def named(product: Expr) -> Expr:
        powers = dict(factor.as_base_exp() for factor in product.args)
        exponents = {powers.get(base, S.Zero) for base in part.args}
        if len(exponents) > 1 or not (exponent := exponents.pop()):
            return product
        return Mul(
            name**exponent, *(f for f in product.args if f.as_base_exp()[0] not in part.args)
        )

    return formula.replace(lambda node: node.is_Mul, named)


def _radicands(formula: Basic, roles: Roles) -> Iterator[Expr]:
    """The products of plain design factors that stand under one root."""
    for product in (part for part in preorder_traversal(formula) if part.is_Mul):
        powers = [factor.as_base_exp() for factor in product.args]
        for half in (S.Half, -S.Half):
            under = Mul(*(x for x, k in powers if k == half and size(x) < 2 and x.free_symbols))
            if under.is_Mul and not roles.variables(under) and not under.has(Dummy):
                yield under


def _parts(formula: Basic) -> Iterator[Expr]:
    for part in preorder_traversal(formula):
        if isinstance(part, LambertW):
            yield part.args[0]
        elif isinstance(part, Written | NormalDensity) and part.args[-1].is_Mul:
            yield part.args[-1]
        elif isinstance(part, Summation) or (isinstance(part, Group) and not part.has(Total)):
            yield part


def _deserves_name(part: Expr, uses: int, roles: Roles) -> bool:
    variables = roles.variables(part)
    if len(variables) > 1 or part.has(AppliedUndef):
        return False
    terms = Add.make_args(part.args[0]) if isinstance(part, Group) else ()
    if terms and all(term.as_coeff_Mul()[1].is_Atom for term in terms):
        # Of the linear sums, only a factor such as 1 + g or a long one such as n − p − 1 is named.
        factor = (part.args[0] - 1).is_Symbol and not roles.counts(part)
        enough = 3 if part.has(Dummy) else 9
        return not variables and (uses > enough if factor else len(terms) > 2 and uses > 7)
    # A name hides how a formula depends on the statistic, so it must save a great deal.
    if roles.statistic in variables:
        return size(part) > (13 if isinstance(part, Group) else 9 if uses < 4 else 5)
    # 1 + kn is read at a glance, so it earns a name only by being everywhere.
    return bool(variables) or size(part) > 4.5 or (uses > 4 and isinstance(part, Group))


def with_weights(formula: Basic, weights: Mapping[Expr, Expr], roles: Roles) -> Basic:
    """Write g(ξ) inside each integral over ξ that holds it, given `weights` = {g(ξ): formula}."""
    if not formula.has(Integral) or not formula.args:
        return formula
    if not isinstance(formula, Mul | Integral):
        return formula.func(*(with_weights(part, weights, roles) for part in formula.args))
    for integral in Mul.make_args(formula):
        for name, weight in weights.items():
            if isinstance(integral, Integral) and name.args[0] in integral.variables:
                constant, varying = weight.as_independent(name.args[0], as_Add=False)
                inside = Integral(integral.function / varying * name, *integral.limits)
                saved = size(tidy(integral, roles)) - size(tidy(inside, roles))
                if saved >= size(tidy(varying, roles)) / 2 - 1:
                    return formula / integral / constant * inside
    return formula


def with_degrees(formula: Basic, degrees: Mapping[Symbol, Expr]) -> Basic:
    """Write a letter for each of the `degrees` of freedom, which are polynomials in the design."""
    if not degrees or not formula.args or isinstance(formula, Tuple):
        return formula
    if isinstance(formula, Mul):
        powers = dict(factor.as_base_exp() for factor in formula.args)
        for letter, degree in degrees.items():
            exponents = {powers.get(base) for base in Mul.make_args(degree)}
            if len(exponents) == 1 and (exponent := exponents.pop()) is not None:
                gone = [degree_factor**exponent for degree_factor in Mul.make_args(degree)]
                formula = Mul(
                    letter**exponent, *(f for f in Mul.make_args(formula) if f not in gone)
                )
    design = tuple(ordered(Tuple(*degrees.values()).free_symbols))
    others = tuple(ordered(formula.free_symbols - set(design)))
    if isinstance(formula, Add) and others and formula.is_polynomial() and formula.has(*design):
        terms = Poly(formula, *others).as_dict().items()
        lettered = Add(
            *(
                with_degrees(factor_product(times), degrees) * Monomial(powers, others).as_expr()
                for powers, times in terms
            )
        )
        if size(lettered) < size(formula):
            return lettered
    elif isinstance(formula, Add) and formula.is_polynomial() and not others:
        weights = [Dummy() for _ in range(len(degrees) + 1)]
        line = Add(*(w * letter for w, letter in zip(weights, [*degrees, 1], strict=True)))
        for values in linsolve(Poly(line.xreplace(degrees) - formula, *design).coeffs(), weights):
            found = line.xreplace(dict(zip(weights, values, strict=True)))
            if not found.has(*weights) and size(found) <= size(formula):
                return found
    if not formula.args:
        return formula
    return formula.func(*(with_degrees(part, degrees) for part in formula.args))
