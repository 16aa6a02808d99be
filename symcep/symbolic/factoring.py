"""Factoring whose time is bounded.

SymPy's `factor` searches at random in several variables, and can take minutes on a short input.
Common divisors and the quadratic formula find every factor that the rules here need.
"""

from collections import Counter
from functools import lru_cache, reduce
from typing import Any

from sympy import ZZ, Add, Expr, Mul, S, default_sort_key, exp, sring, together
from sympy.polys.polyutils import _sort_gens

from symcep.symbolic.products import HIGHEST_DEGREE, is_expandable

_LARGEST_SEARCHED = 16  # variables times degree, up to which SymPy's full search is always quick


def factor_product(formula: Expr) -> Expr:
    """The formula over one denominator, with each polynomial in it split into factors."""
    number, pieces = S.One, []
    for piece in Mul.make_args(_together(formula)):
        base, power = piece.as_base_exp()
        if piece.is_Rational:
            number *= piece
            continue
        if not base.is_Add or base.is_number or base.has(S.Infinity, -S.Infinity, S.NaN):
            pieces.append(piece)
            continue
        content, factors = _factor_sum(base)
        if power.is_Integer:
            number *= content**power
            pieces += [factor ** (times * power) for factor, times in factors]
        else:
            # Only a positive factor may be taken out from under a root.
            out = [(f, times) for f, times in factors if f.is_positive]
            rest = Mul(*(f**times for f, times in factors if not f.is_positive))
            pieces += [f ** (times * power) for f, times in out]
            pieces += [abs(content) ** power, (rest if content > 0 else -rest) ** power]
    scale, product = Mul(*pieces).as_coeff_Mul()
    number *= scale
    # SymPy would multiply a number into a lone sum.
    lone = product.is_Add and number not in (0, 1)
    return Mul(number, product, evaluate=False) if lone else number * product


@lru_cache(maxsize=4096)
def _together(formula: Expr) -> Expr:
    """SymPy's `together`, which is slow, for only those factors that need it."""
    if formula.is_Mul:
        return Mul(*map(_together, formula.args))
    factors = (factor for term in Add.make_args(formula) for factor in Mul.make_args(term))
    powers = (factor.as_base_exp() for factor in factors if not factor.is_Rational)
    plain = all(base.is_Symbol and power.is_Integer and power > 0 for base, power in powers)
    return formula if plain else together(formula)


@lru_cache(maxsize=4096)
def _factor_sum(total: Expr) -> tuple[Expr, list[tuple[Expr, int]]]:
    if not is_expandable(total):
        return S.One, [(total, 1)]
    ring, polynomial = sring(total)
    if polynomial.is_ground or not (ring.domain.is_ZZ or ring.domain.is_QQ):
        whole = polynomial.as_expr()
        return (whole, []) if whole.is_Rational else (S.One, [(whole, 1)])
    # SymPy reads exp(10000·x) as a polynomial of that degree in exp(x).
    if max(polynomial.degrees()) > HIGHEST_DEGREE:
        return S.One, [(total, 1)]
    denominator, polynomial = polynomial.clear_denoms()
    # SymPy's order of variables ties p with p0, and a tie would leave a factor's sign to chance.
    order = _sort_gens(sorted(ring.symbols, key=default_sort_key))
    polynomial = polynomial.set_ring(ring.clone(symbols=order, domain=ZZ))
    factors = [_normal(factor) for factor in _split(polynomial)]
    leading = Mul(*(int(factor.LC) for factor in factors))
    # Equal polynomials can hash differently after a division, so they are counted as expressions.
    counts = Counter(factor.as_expr() for factor in factors)
    return S(int(polynomial.LC)) / leading / int(denominator), list(counts.items())


def _normal(polynomial: Any) -> Any:
    primitive = polynomial.primitive()[1]
    return -primitive if primitive.LC < 0 else primitive


def _split(polynomial: Any) -> list[Any]:
    """Factors whose product is the polynomial, up to a number."""
    ring = polynomial.ring
    degrees = {x: d for x, d in zip(ring.gens, polynomial.degrees(), strict=True) if d > 0}
    if not degrees:
        return []
    for x in degrees:
        if times := polynomial.tail_degree(x):
            return [*[x] * times, *_split(polynomial.exquo(x**times))]
    # 1 + exp(5·x) is no simpler for its cyclotomic factors.
    grows = any(isinstance(ring.symbols[ring.index(x)], exp) and d > 2 for x, d in degrees.items())
    if grows and len(polynomial) == 2:
        return [polynomial]
    x = min(degrees, key=degrees.__getitem__)
    coefficients = [polynomial.coeff_wrt(x, k) for k in range(degrees[x] + 1)]
    common = reduce(lambda a, b: a.gcd(b), sorted(filter(None, coefficients), key=len))
    if common.is_ground and degrees[x] > 1:
        common = polynomial.gcd(polynomial.diff(x))
    if common.is_ground and degrees[x] == 2:
        c, b, a = coefficients
        root = _square_root(b * b - 4 * a * c)
        common = ring.one if root is None else polynomial.gcd(2 * a * x + b + root)
    if not common.is_ground:
        return _split(common) + _split(polynomial.exquo(common))
    if degrees[x] > 2 and len(degrees) * max(degrees.values()) <= _LARGEST_SEARCHED:
        return [factor for factor, times in polynomial.factor_list()[1] for _ in range(times)]
    return [polynomial]


def _square_root(square: Any) -> Any:
    """The polynomial whose square this is, found from the leading term down; or None."""
    ring = square.ring
    size = ZZ.exsqrt(square.LC)
    if size is None or any(power % 2 for power in square.LM):
        return None
    lead = ring.term_new(tuple(power // 2 for power in square.LM), size)
    root, rest = lead, square - lead**2
    for _ in square:
        if not rest:
            return root
        step, remainder = ring.term_new(*rest.LT).div(2 * lead)
        if remainder:
            return None
        root, rest = root + step, rest - (2 * root + step) * step
    return None if rest else root
