"""Small, bounded pieces of algebra that stand in for `simplify` and `solve`."""

from dataclasses import fields, is_dataclass, replace
from functools import lru_cache, partial
from itertools import combinations
from typing import Any, TypeVar

from sympy import (
    Abs,
    Add,
    Basic,
    Dummy,
    Expr,
    Mul,
    Pow,
    S,
    Symbol,
    count_ops,
    default_sort_key,
    exp,
    expand,
    log,
    sqrt,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import And, Or

from symcep.symbolic import budget
from symcep.symbolic.factoring import factor_product

_Part = TypeVar("_Part")
_LONGEST_FACTORED = 600
# The search for a short form takes exponential time, and a longer sum stays unreadable anyway.
_MOST_COMPACTED_TERMS, _MOST_COMPACTED_SYMBOLS = 16, 6


def symbols_of(*formulas: Expr) -> list[Symbol]:
    """The free symbols, in an order that is the same on every run."""
    return sorted(set().union(*(f.free_symbols for f in formulas)), key=default_sort_key)


def holds(formula: Expr, *symbols: Symbol) -> bool:
    """Whether any of the symbols is free in the formula."""
    return not formula.free_symbols.isdisjoint(symbols)


def substituted(part: _Part, mapping: dict[Any, Any]) -> _Part:
    """`xreplace` through records and tuples. Relations stay as written, even if now decided.

    A record that is itself a key is replaced whole.
    """
    result: Any = part
    if is_dataclass(part) and any(type(key) is type(part) and key == part for key in mapping):
        result = mapping[part]
    elif isinstance(part, Relational):
        result = part.func(*(side.xreplace(mapping) for side in part.args), evaluate=False)
    elif isinstance(part, And | Or):
        result = part.func(*(substituted(arg, mapping) for arg in part.args), evaluate=False)
    elif isinstance(part, Basic):
        result = part.xreplace(mapping)
    elif isinstance(part, tuple | frozenset):
        result = type(part)(substituted(item, mapping) for item in part)
    elif is_dataclass(part) and not isinstance(part, type):
        changed = {f.name: substituted(getattr(part, f.name), mapping) for f in fields(part)}
        result = replace(part, **changed)
    made: _Part = result
    return made


@lru_cache(maxsize=4096)
def factored(formula: Expr) -> Expr:
    """The formula as a product of factors, knowing that √n squared is n."""
    budget.check()
    if formula.is_Atom or count_ops(formula) > _LONGEST_FACTORED:
        return formula
    rooted = {
        power.base
        for power in formula.atoms(Pow)
        if power.base.is_Symbol and power.exp.is_Rational and power.exp.q == 2
    }
    roots = {s: Symbol(f"√{s.name}", positive=True) for s in rooted if s.is_nonnegative}
    result = factor_product(formula.xreplace({s: root**2 for s, root in roots.items()}))
    for root in roots.values():
        result = result.replace(lambda part: part.is_Mul, partial(_conjugates_joined, root=root))
    return result.xreplace({root: sqrt(s) for s, root in roots.items()})


def _conjugates_joined(product: Expr, root: Symbol) -> Expr:
    """(1 − √p)·(1 + √p) as 1 − p again."""
    sums = {b: e for b, e in (f.as_base_exp() for f in product.args) if b.is_Add and b.has(root)}
    for base, power in sums.items():
        mirror = base.xreplace({root: -root})
        for other in (mirror, -mirror):
            if other != base and sums.get(other) == power:
                rest = (f for f in product.args if f.as_base_exp()[0] not in (base, other))
                joined = Mul(*rest, expand(base * other) ** power)
                return _conjugates_joined(joined, root) if joined.is_Mul else joined
    return product


@lru_cache(maxsize=4096)
def coefficients(formula: Expr, x: Symbol, most: int) -> tuple[Expr, ...] | None:
    """(c0, c1, ..., c_most) if the formula is a polynomial in x of at most that degree."""
    if not formula.is_polynomial(x):
        formula = factored(formula)
        if not formula.is_polynomial(x):
            return None
    found = []
    for degree in range(most + 1):
        found.append(formula.xreplace({x: S.Zero}))
        formula = formula.diff(x) / (degree + 1) if holds(formula, x) else S.Zero
    return tuple(found) if formula == 0 or factored(formula) == 0 else None


def completed_square(formula: Expr, x: Symbol) -> tuple[Expr, Expr, Expr] | None:
    """(a, m, c) such that the formula is a·(x − m)² + c with a ≠ 0."""
    found = coefficients(formula, x, 2)
    if found is None or factored(found[2]) == 0:
        return None
    c0, c1, c2 = found
    return factored(c2), factored(-c1 / (2 * c2)), factored(c0 - c1**2 / (4 * c2))


@lru_cache(maxsize=4096)
def compact(total: Expr) -> Expr:
    """A short form of a sum that does not factor. Equal sums get the same form."""
    if not total.is_Add or not 3 <= len(total.args) <= _MOST_COMPACTED_TERMS:
        return total
    if len(total.free_symbols) > _MOST_COMPACTED_SYMBOLS:
        return _with_a_square(total)
    forms = [total]
    for x in symbols_of(total):
        without, within = total.as_independent(x, as_Add=True)
        if within.is_Add or without.is_Add:
            forms.append(_compact_product(without) + _compact_product(within))
        square = completed_square(total, x) if total.is_polynomial(x) else None
        if square and square[1] != 0 and square[1].as_numer_denom()[1] == 1:
            forms.append(square[0] * (x - square[1]) ** 2 + square[2])
    return min(forms, key=count_ops)


def _with_a_square(total: Expr) -> Expr:
    """The sum with three of its terms as a square, and the others as a product, if it has one."""
    for first, second in combinations(total.args, 2):
        roots = [_monomial_root(term) for term in (first, second)]
        for side in (1, -1) if all(roots) else ():
            if (cross := 2 * side * Mul(*roots)) in total.args:
                rest = factored(total - first - second - cross)
                return Add(roots[0], side * roots[1]) ** 2 + rest
    return total


def _monomial_root(term: Expr) -> Expr:
    """A square root of either sign; 0 if there is no plain one."""
    powers = [factor.as_base_exp() for factor in Mul.make_args(term)]
    real = all(base.is_positive or power.is_even for base, power in powers)
    return Mul(*(base ** (power / 2) for base, power in powers)) if real else S.Zero


def _compact_product(total: Expr) -> Expr:
    product = factored(total)
    if product.is_Add:
        return total
    return Mul(*(compact(b) ** e for b, e in (f.as_base_exp() for f in Mul.make_args(product))))


def solutions(formula: Expr, x: Symbol, value: Expr) -> list[Expr] | None:
    """Every real x at which the formula may equal `value`, or None if no rule here finds them."""
    if formula == x:
        return [value]
    if isinstance(formula, Add | Mul):
        rest, inner = formula.as_independent(x, as_Add=formula.is_Add)
        if inner != formula:
            return solutions(inner, x, value - rest if formula.is_Add else value / rest)
        return _polynomial_roots(factored(formula - value).as_numer_denom()[0], x)
    if isinstance(formula, exp):
        return solutions(formula.args[0], x, log(value))
    if isinstance(formula, log):
        return solutions(formula.args[0], x, exp(value))
    if isinstance(formula, Abs):
        return _either_sign(formula.args[0], x, value)
    if isinstance(formula, Pow) and not holds(formula.exp, x):
        if formula.exp.is_even and not formula.base.is_nonnegative:
            return _either_sign(formula.base, x, value ** (1 / formula.exp))
        # SymPy's cube root of a negative number is not the real one.
        signed = not (formula.base.is_nonnegative or value.is_nonnegative)
        if formula.exp.is_odd and formula.exp != -1 and signed:
            return None
        return solutions(formula.base, x, value ** (1 / formula.exp))
    if isinstance(formula, Pow) and not holds(formula.base, x):
        return solutions(formula.exp, x, log(value) / log(formula.base))
    return None


def _either_sign(formula: Expr, x: Symbol, size: Expr) -> list[Expr] | None:
    above, below = solutions(formula, x, size), solutions(formula, x, -size)
    return None if above is None or below is None else above + below


def _polynomial_roots(polynomial: Expr, x: Symbol) -> list[Expr] | None:
    found = coefficients(polynomial, x, 2)
    if found is None:
        return None
    c0, c1, c2 = map(factored, found)
    if c2 == 0:
        return [factored(-c0 / c1)] if c1 != 0 else []
    centre = factored(-c1 / (2 * c2))
    half_gap = sqrt(factored(centre**2 - c0 / c2))
    return [centre - half_gap, centre + half_gap]


def zeros(formula: Expr, x: Symbol) -> tuple[Expr, ...]:
    """Those zeros of the formula that have a short closed form."""
    return tuple(root for roots in _zeros_by_factor(formula, x) for root in roots or ())


def all_zeros(formula: Expr, x: Symbol) -> tuple[Expr, ...] | None:
    """Every point at which the formula may be 0, or None if some have no short closed form."""
    return None if None in _zeros_by_factor(formula, x) else zeros(formula, x)


@lru_cache(maxsize=1024)
def _zeros_by_factor(formula: Expr, x: Symbol) -> tuple[list[Expr] | None, ...]:
    found = []
    for piece in Mul.make_args(factored(formula).as_numer_denom()[0]):
        base = piece.base if piece.is_Pow else piece
        if not holds(base, x) or isinstance(base, exp):
            continue
        roots = solutions(base, x, S.Zero)
        if roots is None and x.is_positive:
            root = Dummy(positive=True)
            halves = _polynomial_roots(expand(base.xreplace({x: root**2})), root)
            roots = halves and [half**2 for half in halves]
        unreal = (S.NaN, S.ComplexInfinity, S.ImaginaryUnit)
        found.append(roots and [root for root in roots if not root.has(*unreal)])
    return tuple(found)
