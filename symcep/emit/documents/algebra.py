"""Equal forms of a sum, from which the shortest can be chosen."""

from collections.abc import Callable, Iterator
from itertools import combinations

from sympy import (
    Add,
    Basic,
    Expr,
    Mul,
    Poly,
    Pow,
    S,
    Symbol,
    expand,
    ordered,
    rem,
    sqrt,
)
from sympy.core.function import AppliedUndef

from symcep.emit.documents.roles import Roles
from symcep.emit.documents.special import Group
from symcep.symbolic.factoring import factor_product

# Algebra is tried on sums up to this size; past it SymPy's time is out of proportion.
_LARGEST_SUM = 60
_MOST_TERMS = 14
_HIGHEST_POWER = 4


def size(formula: Basic) -> float:
    """Roughly how much there is to read: letters and numbers, and a little for each bracket."""
    if formula.is_Rational:
        return float((abs(formula.p) != 1) + (formula.q != 1))
    if formula.is_Atom:
        return 1
    if isinstance(formula, AppliedUndef) and formula.args[0].is_Symbol:
        return 1.5
    if isinstance(formula, Add):
        return sum(max(0.5, size(term)) for term in formula.args) + 0.25
    if isinstance(formula, Pow) and formula.exp.is_Rational:
        return size(formula.base) + 0.25
    return sum(map(size, formula.args)) + (0 if isinstance(formula, Mul | Group) else 1)


def grouped(total: Expr) -> Expr:
    """A sum as a number times a `Group` of terms that have no common number or sign."""
    total = Add(
        *(term.args[0] if isinstance(term, Group) else term for term in Add.make_args(total))
    )
    if not isinstance(total, Add):
        return total
    content, primitive = total.primitive()
    if all(term.as_coeff_Mul()[0] < 0 for term in total.args):
        total, content, primitive = -total, -content, -primitive
    # α + ν/2 is shorter than (2α + ν)/2, and (ν + 1)/2 than ν/2 + 1/2.
    shorter = size(primitive) + size(content) < size(total) and primitive.is_polynomial()
    if content.is_Integer or shorter:
        return content * Group(primitive)
    return Group(total) if content > 0 else -Group(total)


class Rationalised:
    """A formula as a rational function of symbols that stand for its other parts."""

    def __init__(self, formula: Expr, tidy: Callable[[Expr], Expr]) -> None:
        self._tidy = tidy
        self._rooted = {
            power.base
            for power in formula.atoms(Pow)
            if power.base.is_Symbol and power.base.is_positive and (2 * power.exp).is_odd
            if power.exp.is_Rational
        }
        self._stand_ins: dict[Expr, Symbol] = {}
        self.function = self._rational(formula)

    def _rational(self, part: Expr) -> Expr:
        if part.is_Rational:
            return part
        if isinstance(part, Add | Mul):
            return part.func(*map(self._rational, part.args))
        base, exponent = part.args if isinstance(part, Pow) else (part, S.One)
        if base in self._rooted and exponent.is_Rational and exponent.q <= 2:
            return self._stand_in(sqrt(base)) ** (2 * exponent)
        if isinstance(part, Pow) and exponent.is_Integer and abs(exponent) <= _HIGHEST_POWER:
            return self._rational(base) ** exponent
        return part if part.is_Symbol else self._stand_in(part)

    def _stand_in(self, part: Expr) -> Symbol:
        positive = True if part.is_Pow and part.base.is_positive else None
        return self._stand_ins.setdefault(
            part, Symbol(f"~{len(self._stand_ins):03}", positive=positive)
        )

    @property
    def stand_ins(self) -> set[Symbol]:
        return set(self._stand_ins.values())

    def reduced(self, form: Expr) -> Expr:
        """A function in which the square of each root's stand-in is what lies under that root."""
        for part, symbol in list(self._stand_ins.items()):
            if part.is_Pow and part.exp == S.Half and part.base.is_Add:
                under = self._rational(part.base)
                sides = (rem(x, symbol**2 - under, symbol) for x in form.as_numer_denom())
                form = next(sides) / next(sides)
        return form

    def restore(self, form: Expr) -> Expr:
        return form.xreplace({symbol: self._tidy(part) for part, symbol in self._stand_ins.items()})


def without_namesakes(formula: Basic) -> Basic:
    """The formula with one symbol for each name: the one that assumes least.

    Integrals over the parts of a range may differ in what they know of their variable's sign.
    """
    symbols = [x for x in ordered(formula.atoms(Symbol)) if not x.is_Dummy]
    symbols.sort(key=lambda x: (-len(x.assumptions0), str(sorted(x.assumptions0.items()))))
    plainest = {x.name: x for x in symbols}
    return formula.xreplace({x: plainest[x.name] for x in symbols if plainest[x.name] != x})


def is_algebraic(formula: Expr) -> bool:
    """Whether the formula is made of arithmetic and roots alone."""
    if isinstance(formula, Pow):
        return bool(formula.exp.is_Rational) and is_algebraic(formula.base)
    return (
        all(map(is_algebraic, formula.args))
        if formula.is_Add or formula.is_Mul
        else not formula.args
    )


def forms(total: Expr, roles: Roles, tidy: Callable[[Expr], Expr]) -> Iterator[Expr]:
    """An algebraic sum factorised, and with its square completed in each variable."""
    if size(total) > _LARGEST_SUM or all(size(term.as_coeff_Mul()[1]) <= 1 for term in total.args):
        return
    held = Rationalised(total, tidy)
    yield held.restore(_factorised(held.function))
    for scale, shifted, rest in _completed_squares(held, total, roles):
        yield held.restore(grouped(_factorised(scale) * shifted**2 + _factorised(rest)))


def _completed_squares(
    held: Rationalised, total: Expr, roles: Roles
) -> Iterator[tuple[Expr, Expr, Expr]]:
    """(a, x − m, c) such that the sum is a·(x − m)² + c, with m ≠ 0, for each variable x."""
    top, bottom = held.function.as_numer_denom()
    for x in ordered(top.free_symbols & total.free_symbols - roles.design - bottom.free_symbols):
        polynomial = Poly(top, x)
        if polynomial.degree() != 2:
            continue
        a, b, c = (coefficient / bottom for coefficient in polynomial.all_coeffs())
        # Dividing by a coefficient that can vanish would spoil the formula at some design.
        if b != 0 and _sign(held.restore(_factorised(a)), roles):
            yield a, grouped(x + _factorised(b / (2 * a))), held.reduced(c - b**2 / (4 * a))


def square_root(formula: Expr, roles: Roles, tidy: Callable[[Expr], Expr]) -> Expr | None:
    """A w with w² = formula, if the formula is a square in some variable."""
    if size(formula) > _LARGEST_SUM:
        return None
    held = Rationalised(formula, tidy)
    number, factors = _factors(held.function)
    if not any(
        power % 2 == 0 and roles.variables(base) - held.stand_ins for base, power in factors
    ):
        # The square may show only once each root's stand-in is known for what it is.
        for scale, shifted, rest in _completed_squares(held, formula, roles):
            outside = held.restore(_factorised(scale))
            if factor_product(rest) == 0 and _sign(outside, roles) == 1:
                sides = ((_sign(x, roles) or 1) * x for x in outside.as_numer_denom())
                above, below = (tidy(sqrt(ungrouped(side))) for side in sides)
                return held.restore(shifted) * above / below
    # Of the two roots, the one that grows with the statistic.
    for index, (base, power) in enumerate(factors):
        if (
            power % 2 == 0
            and roles.statistic
            and base.coeff(roles.statistic).could_extract_minus_sign()
        ):
            factors[index] = (-base, power)
    squares = Mul(*(_nested(base) ** (power // 2) for base, power in factors if power % 2 == 0))
    rest = [(base, power) for base, power in factors if power % 2]
    variables = roles.variables(held.restore(squares))
    scale = held.restore(number * Mul(*(base**power for base, power in rest)))
    if not (variables - scale.free_symbols and _sign(scale, roles) == 1):
        return None
    signs = {base: _sign(held.restore(base), roles) or 1 for base, _ in rest}
    sign = Mul(*signs.values())
    roots = [_nested(signs[base] * base) ** (S(power) / 2) for base, power in rest]
    return held.restore(squares * sqrt(sign * number) * Mul(*roots))


def ungrouped(formula: Expr) -> Expr:
    """The formula with ordinary sums again."""
    return formula.replace(Group, lambda total: total)


def _sign(formula: Expr, roles: Roles) -> int | None:
    """+1 or −1 if the formula has that sign at every design, and is never 0."""
    plain = ungrouped(formula)
    if plain.is_positive or plain.is_negative:
        return 1 if plain.is_positive else -1
    return next((sign for sign in (1, -1) if roles.facts.is_positive(sign * plain)), None)


def _factors(function: Expr) -> tuple[Expr, list[tuple[Expr, int]]]:
    number, product = factor_product(function).as_coeff_Mul()
    powers = dict(factor.as_base_exp() for factor in Mul.make_args(product) if factor != 1)
    # A difference of squares stays whole if its factors would hold a root.
    for first, second in combinations([x for x in powers if x.is_Add and len(x.args) == 2], 2):
        roots = any(x.name[0] == "~" and x.is_positive for x in first.free_symbols)
        if (
            roots
            and powers.get(first, 0) == powers.get(second)
            and len(expand(first * second).args) == 2
        ):
            powers[expand(first * second)] = powers.pop(first)
            del powers[second]
    return number, [(base, int(power)) for base, power in powers.items()]


def _factorised(function: Expr) -> Expr:
    number, factors = _factors(function)
    return number * Mul(*(_nested(base) ** power for base, power in factors))


def _nested(polynomial: Expr) -> Expr:
    """An expanded polynomial with common letters taken out: ν + knν + y is ν(1 + kn) + y."""
    terms = Add.make_args(polynomial)
    shared = [
        (letter, inside)
        for letter in ordered(polynomial.free_symbols)
        if len(inside := [term for term in terms if term.has(letter)]) > 1
    ]
    if not shared or len(terms) > _MOST_TERMS:
        return grouped(polynomial)
    most = max(len(inside) for _, inside in shared)
    choices = [
        grouped(_factorised(Add(*inside)) + _nested(polynomial - Add(*inside)))
        for _, inside in shared
        if len(inside) == most < len(terms)
    ]
    return min([grouped(polynomial), *choices[:3]], key=size)
