"""Rewriting a formula into the one that a person would write. The value never changes."""

from dataclasses import replace
from functools import lru_cache, partial
from itertools import combinations_with_replacement, permutations

from sympy import (
    Add,
    And,
    Basic,
    Expr,
    Integral,
    Mul,
    Piecewise,
    Pow,
    Product,
    S,
    Sum,
    exp,
    expand,
    gamma,
    log,
    ordered,
    pi,
    preorder_traversal,
    sqrt,
)

from symcep.emit.documents import algebra, special
from symcep.emit.documents.algebra import grouped, size
from symcep.emit.documents.roles import Roles
from symcep.symbolic.display import tabled
from symcep.symbolic.levels.nodes import Node
from symcep.symbolic.nodes import TABLE, Special
from symcep.symbolic.products import released

Powers = dict[Expr, Expr]

_LEADING = 5


@lru_cache(maxsize=4096)
def tidy(formula: Basic, roles: Roles) -> Basic:
    """The formula with every sum in a `Group`, and special functions recognised."""
    if formula.is_Atom:
        return formula
    if formula.is_Relational:
        return formula.func(*(tidy(side, roles) for side in formula.args), evaluate=False)
    if isinstance(formula, Add):
        return _sum(formula, roles)
    if isinstance(formula, Mul | Pow | exp | gamma):
        return _product(formula, roles)
    formula = tabled(formula)
    if type(formula) in TABLE:
        latex = TABLE[type(formula)].latex
        whole = formula.in_terms_of(latex) if isinstance(formula, Special) else latex(*formula.args)
        return tidy(whole, roles)
    if isinstance(formula, Node):
        return formula.func(*(tidy(argument, roles) for argument in formula.args))
    if isinstance(formula, Piecewise):
        cases = ((tidy(value, roles), _needed(case, roles)) for value, case in formula.args)
        return Piecewise(*cases, evaluate=False)
    if isinstance(formula, Integral | Sum | Product):
        kind = special.Summation if isinstance(formula, Sum) else special.Integration
        kind = special.Multiplication if isinstance(formula, Product) else kind
        whole = roles.whole.union(formula.variables if isinstance(formula, Sum) else ())
        inside = tidy(formula.function, replace(roles, whole=whole))
        for limit in formula.limits:
            inside = kind(inside, *(tidy(part, roles) for part in limit))
        return inside
    if not isinstance(formula, Expr):
        return formula
    return formula.func(*(tidy(argument, roles) for argument in formula.args), evaluate=False)


def _needed(condition: Basic, roles: Roles) -> Basic:
    """A condition without any inequality that another of its own implies."""
    parts = list(And.make_args(condition))
    for weak, strong in permutations([part for part in parts if hasattr(part, "gts")], 2):
        spare = expand(weak.gts - weak.lts - strong.gts + strong.lts)
        if strong in parts and weak in parts and roles.facts.is_positive(spare):
            parts.remove(weak)
    return condition if len(parts) == len(And.make_args(condition)) else And(*parts)


def _sum(total: Expr, roles: Roles) -> Expr:
    plain = Add(*filter(algebra.is_algebraic, total.args))
    choices = [grouped(Add(*(tidy(term, roles) for term in total.args)))]
    if plain == total:
        choices += algebra.forms(total, roles, partial(tidy, roles=roles))
    else:
        # Like functions are collected: n log x + log x is (n + 1) log x.
        weights: Powers = {}
        for term in Add.make_args(total - plain):
            weight = Mul(*filter(algebra.is_algebraic, Mul.make_args(term)))
            # A normal density needs its constant, to be known for one.
            weight = S.One if term.has(exp) and weight.has(pi) else weight
            weights[term / weight] = weights.get(term / weight, S.Zero) + weight
        _merge_logarithms(weights)
        terms = [_signed(weight, roles) * tidy(part, roles) for part, weight in weights.items()]
        choices.append(grouped(Add(tidy(plain, roles), *terms)))
        # A polynomial in the variable may have logarithms of the design among its coefficients.
        constants = {x: S.One for x in total.atoms(log) if not roles.variables(x)}
        if algebra.is_algebraic(total.xreplace(constants)):
            choices += algebra.forms(total, roles, partial(tidy, roles=roles))

    # A form that shows the variable once, as a completed square does, is worth some length.
    def cost(form: Expr) -> float:
        parts = preorder_traversal(form)
        return size(form) + 3 * sum(part.is_Symbol and part not in roles.design for part in parts)

    return _oriented(min(choices, key=cost), roles)


def _oriented(formula: Expr, roles: Roles) -> Expr:
    """Turn each bracket that the design makes negative: 1 + n(1 − p), not 1 − n(p − 1)."""

    def turned(total: Expr) -> Expr:
        plain = algebra.ungrouped(total)
        known = plain.free_symbols <= set(roles.facts.order) and plain.is_polynomial()
        known = known and all(power.exp.is_Integer and power.exp < 3 for power in plain.atoms(Pow))
        negative = known and roles.facts.sign(plain) == -1
        return -special.Group(-total) if negative else special.Group(total)

    return formula.replace(special.Group, turned)


def _merge_logarithms(weights: Powers) -> None:
    """Turn log x − 2 log y into log(x/y²)."""
    logs = [part for part in weights if isinstance(part, log) and weights[part].is_Rational]
    unit = min((abs(weights[part]) for part in logs), default=0)
    if unit and len(logs) > 1 and all(abs(weights[part]) in (unit, 2 * unit) for part in logs):
        inside = Mul(*(part.args[0] ** (weights.pop(part) / unit) for part in logs))
        weights[log(inside, evaluate=False)] = unit


def _signed(formula: Expr, roles: Roles) -> Expr:
    """Tidy, with a minus sign in front if every letter has one: −(n − 1)/2, not (1 − n)/2."""
    constant, rest = expand(formula, multinomial=False).as_coeff_Add()
    lettered = [term for term in Add.make_args(rest) if not term.is_number]
    # A large number leads, as in 100 − k.
    if lettered and constant < _LEADING and all(term.as_coeff_Mul()[0] < 0 for term in lettered):
        return -tidy(-formula, roles)
    return tidy(formula, roles)


def _product(product: Expr, roles: Roles) -> Expr:
    powers: Powers = {}
    for factor in Mul.make_args(product):
        base, exponent = (factor, S.One) if factor.is_Rational else factor.as_base_exp()
        powers[base] = powers.get(base, S.Zero) + exponent
    _into_the_exponential(powers, roles)
    found = _normal_densities(powers, roles) * _gamma_ratios(powers, roles)
    if (exponent := tidy(powers.pop(S.Exp1, S.Zero), roles)) != 0:
        found *= special.Exp(exponent)
    bases: dict[Expr, list[Expr]] = {}
    for base, exponent in powers.items():
        bases.setdefault(_signed(exponent, roles), []).append(base)
    for exponent, alike in bases.items():
        factors = [tidy(base, roles) for base in alike]
        # One bracket may serve several bases: βⁿ(1 + x/β)ⁿ is (β + x)ⁿ.
        if len(alike) > 1 and not exponent.is_Integer and algebra.is_algebraic(Mul(*alike)):
            merged = tidy(expand(Mul(*alike)), roles)
            factors = [merged] if size(merged) < sum(map(size, factors)) - 1 else factors
        found *= Mul(*(factor**exponent for factor in factors))
    return found


def _into_the_exponential(powers: Powers, roles: Roles) -> None:
    """A power of a constant joins an exponential that holds the constant's logarithm."""
    for logarithm in ordered(powers.get(S.Exp1, S.Zero).atoms(log)):
        base = logarithm.args[0]
        if not roles.variables(base) and size(powers.get(base, S.Zero)) > 2:
            powers[S.Exp1] += powers.pop(base) * logarithm


def _normal_densities(powers: Powers, roles: Roles) -> Expr:
    """Take exp(−w²/2)/√π out of `powers`, as often as it occurs, and return it in terms of φ."""
    found = S.One
    exponent = powers.get(S.Exp1, S.Zero)
    for part in dict.fromkeys([exponent, *ordered(Add.make_args(exponent))]):
        if powers.get(S.Exp1, 0) == 0 or not powers.get(pi, S.Zero).is_negative:
            break
        w = algebra.square_root(-2 * part, roles, partial(tidy, roles=roles))
        if w is not None:
            found *= sqrt(2) * special.NormalDensity(w)
            powers[S.Exp1] -= part
            powers[pi] += S.Half
    return found


def _gamma_ratios(powers: Powers, roles: Roles) -> Expr:
    """Take the gamma functions out of `powers`, and return them as beta functions and the like."""
    gammas = [b for b in ordered(powers) if isinstance(b, gamma) and powers[b].is_Integer]
    counts = {released(base.args[0]): int(powers.pop(base)) for base in gammas}

    def is_factorial(x: Expr) -> bool:
        return roles.is_whole(x) and x.as_coeff_Add()[0] == 1

    def take(a: Expr, b: Expr, total: Expr) -> int:
        """Remove Γ(a)Γ(b)/Γ(total) or its reciprocal, and give the power that was there."""
        whole = next((c for c in counts if expand(total - c) == 0), None)
        sign = 1 if counts[a] > 0 else -1
        if whole is None or sign * counts[whole] >= 0:
            return 0
        if min(sign * counts[a], sign * counts[b] - (a == b)) < 1:
            return 0
        for x, change in ((a, -sign), (b, -sign), (whole, sign)):
            counts[x] += change
        return sign

    found = S.One
    pairs = list(combinations_with_replacement(counts, 2))
    for a, b in pairs:
        factorials = [x for x in (a, b) if is_factorial(x)]
        if factorials and roles.is_whole(a) and roles.is_whole(b):
            chosen = tidy(min(factorials, key=size) - 1, roles)
            found /= special.Choose(tidy(a + b - 2, roles), chosen) ** take(a, b, a + b - 1)
    for a, b in pairs:
        found *= special.Beta(tidy(a, roles), tidy(b, roles)) ** take(a, b, a + b)
    for x, count in counts.items():
        kind, shift = (special.Factorial, 1) if is_factorial(x) else (special.Gamma, 0)
        found *= kind(tidy(x - shift, roles)) ** count
    return found
