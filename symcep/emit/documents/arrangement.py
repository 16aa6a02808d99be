"""The order in which a person writes the terms of a sum and the factors of a product."""

from dataclasses import dataclass
from typing import NamedTuple

from sympy import Add, Expr, Mul, Piecewise, Pow, S, default_sort_key, log, ordered
from sympy.core.function import AppliedUndef

from symcep.emit.documents import special
from symcep.emit.documents.algebra import size
from symcep.emit.documents.roles import Roles
from symcep.emit.documents.special import Group
from symcep.symbolic.nodes import Written


class Factor(NamedTuple):
    base: Expr
    exponent: Expr = S.One


@dataclass
class Fraction:
    """A product, as the factors above and below a bar."""

    above: list[Factor]
    below: list[Factor]


def sign_of(term: Expr) -> int:
    return -1 if term.as_coeff_Mul()[0].is_extended_negative else 1


def is_call(formula: Expr) -> bool:
    return bool(formula.is_Function) and not isinstance(formula, Group) and not is_letter(formula)


def is_letter(formula: Expr) -> bool:
    """Whether a function is written as a letter, as the end z_b of a level set is."""
    if not isinstance(formula, AppliedUndef):
        return False
    return "_b" in formula.name or (hasattr(formula, "auxiliary") and formula.args[0].is_Symbol)


def terms(total: Add, roles: Roles) -> list[Expr]:
    """Added terms before subtracted ones, and short before long. One writes 1 + kn, but n + 1."""
    counting = total.free_symbols <= roles.design | roles.whole and all(
        size(term) <= 1 for term in total.args
    )
    one_last = counting and roles.counts(total)

    def rank(term: Expr) -> tuple[object, ...]:
        if term.is_Rational:
            opens = (term == 1 and not one_last) or (
                not any(t.is_Symbol for t in total.args) and term > 0
            )
            leads = all(sign_of(other) < 0 for other in total.args if other != term)
            return (-2 if term > 0 and (opens or leads) else 2,)
        statistic = term == roles.statistic and max(map(size, total.args)) > 2
        varies = bool(roles.variables(term))
        return (
            -sign_of(term),
            not statistic,
            size(term) > 4,
            varies,
            size(term),
            default_sort_key(term),
        )

    return sorted(total.args, key=rank)


def _flipped(group: Group) -> Group:
    return Group(-group.args[0])


def signed(product: Expr) -> tuple[int, Expr]:
    """A product's sign and size. A difference takes in a minus sign: −x(y − 1) is x(1 − y)."""
    if sign_of(product) > 0:
        return 1, product
    for factor in ordered(Mul.make_args(product)):
        base, exponent = factor.as_base_exp()
        if isinstance(base, Group) and abs(exponent) == 1 and base.args[0].is_Add:
            subtracts = sum(map(sign_of, base.args[0].args)) <= 0
            if subtracts or product == -base:
                return 1, -product / factor * _flipped(base) ** exponent
    return -1, -product


def fraction(product: Expr, roles: Roles) -> Fraction:
    """Split a product that has no minus sign. Bases with one exponent share a bracket or a root."""
    number, rest = product.as_coeff_Mul(rational=True)
    bases: dict[Expr, list[Expr]] = {}
    for factor in Mul.make_args(rest):
        base, exponent = factor.args if isinstance(factor, Pow) else (factor, S.One)
        if base.is_Mul and signed(base)[0] > 0:
            base = signed(base)[1]
        if exponent == S.Half and base.is_Integer and number.q % base == 0:
            number, exponent = number * base, -exponent  # √2/2 is written 1/√2.
        elif exponent.is_Integer and exponent.is_even and _subtracts_statistic(base, roles):
            base = _flipped(base)
        elif base.is_Mul and sign_of(exponent) < 0 and base.as_numer_denom()[1] != 1:
            base, exponent = 1 / base, -exponent
        bases.setdefault(exponent, []).append(base)
    above, below = [Factor(S(number.p))], [Factor(S(number.q))]
    for exponent, alike in bases.items():
        sign = sign_of(exponent)
        side = above if sign > 0 else below
        ours, theirs = Mul(*alike), Mul(*bases.get(-exponent, []))
        one_root = abs(exponent) == S.Half and not (ours.is_number or theirs.is_number)
        if exponent.is_Integer:
            side += [Factor(base, exponent * sign) for base in alike]
        elif (
            theirs == 1
            and ours.has(Group)
            and ours.as_coeff_Mul()[0] > 1
            and abs(exponent) != S.Half
        ):
            side += [Factor(part, exponent * sign) for part in ours.as_coeff_Mul()]
        elif theirs == 1 or (exponent.is_Rational and not one_root):
            side.append(Factor(ours, exponent * sign))
        elif sign > 0:
            side.append(Factor(ours / theirs, exponent))
    above, below = (
        sorted((f for f in side if f.base != 1), key=lambda f: place(f, roles))
        for side in (above, below)
    )
    return Fraction(above, below)


def _subtracts_statistic(base: Expr, roles: Roles) -> bool:
    return (
        isinstance(base, Group)
        and roles.statistic is not None
        and (-roles.statistic in base.args[0].args)
    )


def place(factor: Factor, roles: Roles) -> tuple[object, ...]:
    """Numbers, then constants, variables, functions, and last whatever reaches to its right."""
    base, exponent = factor
    varies = bool(roles.variables(base) | roles.variables(exponent))
    late = (Written, log, (special.Total, Piecewise))
    if base.is_Rational and exponent != S.Half:
        rank = 0
    elif isinstance(base, special.Choose) or (
        exponent == S.Half and size(base) < 2.5 and not varies
    ):
        rank = 1
    elif is_call(base):
        rank = max((7 + i for i, kinds in enumerate(late) if isinstance(base, kinds)), default=6)
    elif exponent == S.Half:
        rank = 5
    else:
        rank = 3 if varies else 2
        rank += varies and not (base.is_Atom or is_letter(base))
    return (
        rank,
        varies,
        exponent != 1 and base.is_Rational,
        not base.is_Atom,
        base == roles.statistic,
        default_sort_key(base),
    )
