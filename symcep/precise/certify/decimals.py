"""From a ball that holds the truth to decimals that do."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, InvalidOperation
from fractions import Fraction

from flint import arb, fmpq

from symcep.precise.balls.reals import Real, Undecided, fraction, is_infinite
from symcep.precise.enclosure import Enclosure, UnprovedError

_UNPROVED_ROUNDING = "which way the last digit rounds; the value is all but midway"
_UNPROVED_ZERO = "whether the value is exactly 0"
# Beyond this power of ten, a decimal is too long to write out as a fraction.
_LONGEST_EXPONENT = 20_000


def decimal_bounds(truth: Real | None, text: str, digits: int) -> Enclosure:
    """Bounds around the solver's value, once it is proved that they hold the truth.

    Args:
        truth: None if there is no such value.
        text: The solver's value, rounded to `digits` digits.
    """
    try:
        value = Decimal(text)
    except InvalidOperation:
        raise UnprovedError("its exponent is too long; certify its logarithm") from None
    found: Enclosure | None
    if truth is None or is_infinite(truth):
        agrees = value.is_nan() if truth is None else float(truth) == value
        found = Enclosure(value, value, text) if agrees else None
    elif not arb(truth).is_finite():
        raise Undecided("its formula has no value in ball arithmetic here")
    elif not value.is_finite():
        found = None
    else:
        found = _around(truth, text, digits) if value else _around_zero(truth, digits)
    if found is None:
        raise UnprovedError(f"the proof contradicts the computed value, {text}")
    return found


def _around(truth: Real, text: str, digits: int) -> Enclosure | None:
    value, context = Decimal(text), Context(prec=digits + 3, Emin=MIN_EMIN, Emax=MAX_EMAX)
    unit = context.scaleb(1, value.adjusted() + 1 - digits)
    exact = Fraction(int(truth.p), int(truth.q)) if isinstance(truth, fmpq) else None
    if exact == value:
        return Enclosure(value, value, text, exact)
    # Just short of a power of ten, the roundings are ten times closer together.
    is_power = value.copy_abs() == context.scaleb(1, value.adjusted())
    inward, outward = context.divide(unit, 20 if is_power else 2), context.divide(unit, 2)
    below, above = (inward, outward) if value > 0 else (outward, inward)
    least, most = _real(context.subtract(value, below)), _real(context.add(value, above))
    if truth < least or truth > most:
        return None
    lower, upper = context.subtract(value, unit), context.add(value, unit)
    if not _real(lower) <= truth <= _real(upper):
        raise Undecided("its enclosure stayed too wide for these digits")
    unproved = () if least <= truth <= most else (_UNPROVED_ROUNDING,)
    return Enclosure(lower, upper, text, exact, unproved=unproved)


def _around_zero(truth: Real, digits: int) -> Enclosure | None:
    zero, unit = Decimal(0), Decimal(f"1e-{digits}")
    if truth == 0:
        return Enclosure(zero, zero, "0", Fraction(0))
    if truth > 0 or truth < 0:
        return None
    if not abs(truth) <= _real(unit):
        raise Undecided("its enclosure stayed too wide for these digits")
    return Enclosure(unit.copy_negate(), unit, "0", unproved=(_UNPROVED_ZERO,))


def _real(x: Decimal) -> Real:
    if abs(x.adjusted()) < _LONGEST_EXPONENT:
        return fraction(x)
    sign, figures, exponent = x.as_tuple()
    return int(Decimal((sign, figures, 0))) * arb(10) ** int(exponent)
