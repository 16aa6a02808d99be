"""Rewriting a formula into the one that a person would write. The value never changes."""

from functools import lru_cache, partial
from itertools import combinations_with_replacement

from sympy import (
    Add,
    Basic,
    Expr,
    Integral,
    Mul,
    Piecewise,
    Pow,
    S,
    Sum,
    Symbol,
    Tuple,
    exp,
    expand,
    gamma,
    ordered,
    pi,
    preorder_traversal,
    sqrt,
)

from symcep.emit.documents import algebra, special
from symcep.emit.documents.algebra import grouped, size
from symcep.symbolic.nodes import Mass

Design = frozenset[Symbol]
Powers = dict[Expr, Expr]


@lru_cache(maxsize=4096)
def tidy(formula: Basic, design: Design = frozenset()) -> Basic:
    """The formula with every sum in a `Group`, and special functions recognised.

    Symbols outside the `design` are the variables, in which squares are looked for.
    """
    if formula.is_Atom or not isinstance(formula, Expr):
        return formula
    if isinstance(formula, Add):
        return _sum(formula, design)
    if isinstance(formula, Mul | Pow | exp | gamma):
        return _product(formula, design)
    if isinstance(formula, Mass):
        return tidy(special.tails(formula), design)
    if isinstance(formula, Piecewise):
        cases = ((tidy(value, design), case) for value, case in formula.args)
        return Piecewise(*cases, evaluate=False)
    if isinstance(formula, Integral | Sum):
        limits = (Tuple(*(tidy(end, design) for end in limit)) for limit in formula.limits)
        kind = special.Summation if isinstance(formula, Sum) else special.Integration
        inside = tidy(formula.function, design)
        for limit in limits:
            inside = kind(inside, *limit)
        return inside
    return formula.func(*(tidy(argument, design) for argument in formula.args), evaluate=False)


def _sum(total: Expr, design: Design) -> Expr:
    plain = Add(*filter(algebra.is_algebraic, total.args))
    choices = [grouped(Add(*(tidy(term, design) for term in total.args)))]
    if plain == total:
        choices += algebra.forms(total, design, partial(tidy, design=design))
    else:
        # Like functions are collected: n log x + log x is (n + 1) log x.
        weights: Powers = {}
        for term in Add.make_args(total - plain):
            weight = Mul(*filter(algebra.is_algebraic, Mul.make_args(term)))
            weights[term / weight] = weights.get(term / weight, S.Zero) + weight
        terms = [_signed(weight, design) * tidy(part, design) for part, weight in weights.items()]
        choices.append(grouped(Add(tidy(plain, design), *terms)))
    # A form that shows the variable once, as a completed square does, is worth some length.
    return min(choices, key=lambda form: size(form) + 3 * _mentions(form, design))


def _mentions(formula: Basic, design: Design) -> int:
    return sum(part.is_Symbol and part not in design for part in preorder_traversal(formula))


def _signed(formula: Expr, design: Design) -> Expr:
    """Tidy, with a minus sign in front if every letter has one: −(n − 1)/2, not (1 − n)/2."""
    lettered = [term for term in Add.make_args(expand(formula)) if not term.is_number]
    if lettered and all(term.as_coeff_Mul()[0] < 0 for term in lettered):
        return -tidy(-formula, design)
    return tidy(formula, design)


def _product(product: Expr, design: Design) -> Expr:
    powers: Powers = {}
    for factor in Mul.make_args(product):
        base, exponent = (factor, S.One) if factor.is_Rational else factor.as_base_exp()
        powers[base] = powers.get(base, S.Zero) + exponent
    found = _normal_densities(powers, design) * _gamma_ratios(powers, design)
    factors = [_power(base, exponent, design) for base, exponent in powers.items()]
    return Mul(found, *factors)


def _power(base: Expr, exponent: Expr, design: Design) -> Expr:
    if base is S.Exp1:
        return special.Exp(tidy(exponent, design)) if exponent != 0 else S.One
    return tidy(base, design) ** _signed(exponent, design)


def _normal_densities(powers: Powers, design: Design) -> Expr:
    """Take exp(−w²/2)/√π out of `powers`, as often as it occurs, and return it in terms of φ."""
    found = S.One
    exponent = powers.get(S.Exp1, S.Zero)
    for part in dict.fromkeys([exponent, *ordered(Add.make_args(exponent))]):
        if powers.get(S.Exp1, 0) == 0 or not powers.get(pi, S.Zero).is_negative:
            break
        w = algebra.square_root(-2 * part, design, partial(tidy, design=design))
        if w is not None:
            found *= sqrt(2) * special.NormalDensity(w)
            powers[S.Exp1] -= part
            powers[pi] += S.Half
    return found


def _gamma_ratios(powers: Powers, design: Design) -> Expr:
    """Take the gamma functions out of `powers`, and return them as beta functions and the like."""
    gammas = [
        base for base in ordered(powers) if isinstance(base, gamma) and powers[base].is_Integer
    ]
    counts = {base.args[0]: int(powers.pop(base)) for base in gammas}
    found = S.One
    for shift in (1, 0):
        for a, b in combinations_with_replacement(list(counts), 2):
            if shift and not (_is_factorial(a) and _is_factorial(b)):
                continue
            whole = next((c for c in counts if expand(a + b - shift - c) == 0), None)
            sign = 1 if counts[a] > 0 else -1
            if (
                whole is None
                or min(sign * counts[a], sign * counts[b] - (a == b), -sign * counts[whole]) < 1
            ):
                continue
            counts[a] -= sign
            counts[b] -= sign
            counts[whole] += sign
            if shift:
                found /= (
                    special.Choose(
                        tidy(whole - 1, design),
                        min(tidy(a - 1, design), tidy(b - 1, design), key=size),
                    )
                    ** sign
                )
            else:
                found *= special.Beta(tidy(a, design), tidy(b, design)) ** sign
    return found * Mul(*(_gamma(x, design) ** count for x, count in counts.items()))


def _is_factorial(x: Expr) -> bool:
    return bool(x.is_integer and x.as_coeff_Add()[0] == 1)


def _gamma(x: Expr, design: Design) -> Expr:
    if _is_factorial(x):
        return special.Factorial(tidy(x - 1, design))
    return special.Gamma(tidy(x, design))
