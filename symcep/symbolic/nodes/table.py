"""The table of special functions, which every evaluator and printer reads.

A row is one class: the defining integral or series, the derivatives, and a `Row` of names. Numbers
in brackets are those of the formulas in NIST's Digital Library of Mathematical Functions.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sympy import Basic, Expr, Piecewise, S, Symbol, exp, log, oo, pi, polygamma, sqrt

from symcep.symbolic.nodes.rows import TABLE, LogMass, Mass, Public, Row, Special, written
from symcep.symbolic.nodes.totals import LogDiffExp, LogIntegral, LogSum

_GAMMA = written("Gamma", r"\Gamma", "")


class LogGamma(Special):
    """log Γ(x) for x > 0. SymPy's own `loggamma` turns into log(Γ(x)) for an integer symbol."""

    nargs = 1
    row = Row(
        latex=lambda x: log(_GAMMA(x)),
        sympy=lambda sp, x: log(sp.gamma(x)),
        mpmath=lambda mp, x: mp.loggamma(x),
        scipy=lambda special, x: special.gammaln(x),
        arb="lgamma",
        precise="log_gamma",
        runtime="log_gamma",
    )

    def definition(self, u: Symbol) -> Expr:
        (x,) = self.args
        return LogIntegral((x - 1) * log(u) - u, u, 0, oo, (x,))

    def derivatives(self) -> dict[int, Expr]:
        return {0: polygamma(0, self.args[0])}


_DIGAMMA = written("Digamma", "Ψ", "$Ψ = Γ′/Γ$ is the digamma function")
_POLYGAMMA = written("Polygamma", "Ψ", "$Ψ_{k}$ is the $k$th derivative of $Γ′/Γ$", subscripts=1)

# Only derivatives hold this one, and SymPy knows its own.
TABLE[polygamma] = Row(
    latex=lambda order, x: _POLYGAMMA(order, x) if order else _DIGAMMA(x),
    sympy=lambda sp, order, x: sp.polygamma(order, x),
    mpmath=lambda mp, order, x: mp.polygamma(int(order), x),
    scipy=lambda special, order, x: special.polygamma(int(order), x),
    arb="polygamma",
    precise="polygamma",
    runtime="polygamma",
)


def _turned(x: Any, above: bool) -> Any:
    """Where a symmetric law's c.d.f. equals this tail."""
    return -x if above else x


PHI = written("NormalCdf", "Φ", "$Φ$ is the standard normal distribution function")


class NormalMass(Mass):
    """P(lower < Z < upper) for a standard normal Z."""

    nargs = 2
    row = Row(
        latex=lambda x, above: PHI(_turned(x, above)),
        sympy=lambda sp, x, above: sp.erfc(-_turned(x, above) / sqrt(2)) / 2,
        mpmath=lambda mp, x, above: mp.ncdf(_turned(x, above)),
        scipy=lambda special, x, above: special.ndtr(_turned(x, above)),
        arb="normal_tail",
        precise="log_normal_mass",
        runtime="normal",
    )

    def log_density(self, x: Expr) -> Expr:
        return -(x**2) / 2 - log(2) / 2 - log(pi) / 2


_STUDENT = written(
    "StudentCdf",
    "T",
    "$T_{ν}$ is Student’s distribution function with $ν$ degrees of freedom",
    subscripts=1,
)


def _student_tail(mp: Any, df: Any, x: Any, above: bool) -> Any:
    outside = mp.betainc(df / 2, 0.5, 0, df / (df + x * x), regularized=True) / 2
    return outside if _turned(x, above) < 0 else 1 - outside


class StudentMass(Mass):
    """P(lower < T < upper) for Student's T: arguments (df, lower, upper)."""

    nargs = 3
    row = Row(
        latex=lambda df, x, above: _STUDENT(df, _turned(x, above)),
        sympy=lambda sp, df, x, above: sp.betainc_regularized(
            df / 2, df / 2, 0, (1 + _turned(x, above) / sqrt(df + x**2)) / 2
        ),
        mpmath=_student_tail,
        scipy=lambda special, df, x, above: special.stdtr(df, _turned(x, above)),
        arb="student_tail",
        precise="log_student_mass",
        runtime="student",
    )

    def log_density(self, x: Expr) -> Expr:
        (df,) = self.shapes
        constant = LogGamma((df + 1) / 2) - LogGamma(df / 2) - (log(df) + log(pi)) / 2
        return constant - (df + 1) / 2 * log(1 + x**2 / df)


_P, _Q = (
    written(
        f"{side.title()}Gamma",
        head,
        f"${head}(s, x)$ is the regularised {side} incomplete gamma function",
    )
    for side, head in (("lower", r"\mathrm{P}"), ("upper", r"\mathrm{Q}"))
)


class GammaMass(Mass):
    """P(lower < X < upper) for X ~ Gamma(shape, rate 1): arguments (shape, lower, upper)."""

    nargs = 3
    start = S.Zero
    row = Row(
        latex=lambda a, x, above: (_Q if above else _P)(a, x),
        sympy=lambda sp, a, x, above: (
            (sp.uppergamma if above else sp.lowergamma)(a, x) / sp.gamma(a)
        ),
        mpmath=lambda mp, a, x, above: mp.gammainc(
            a, *((x, mp.inf) if above else (0, x)), regularized=True
        ),
        scipy=lambda special, a, x, above: (special.gammaincc if above else special.gammainc)(a, x),
        arb="gamma_tail",
        precise="log_gamma_mass",
        runtime="gamma",
    )

    @property
    def middle(self) -> Expr:
        return self.shapes[0]

    def log_density(self, x: Expr) -> Expr:
        (shape,) = self.shapes
        return (shape - 1) * log(x) - x - LogGamma(shape)


_BETA = written(
    "IncompleteBeta", "I", "$I_{x}(·, ·)$ is the regularised incomplete beta function", subscripts=1
)


def _beta_tail(a: Any, b: Any, odds: Any, above: bool) -> tuple[Any, Any, Any]:
    """(p, q, x) such that the tail is the c.d.f. of Beta(p, q) at x."""
    if isinstance(odds, Expr):
        top, bottom = odds.as_numer_denom()
        return (b, a, bottom / (top + bottom)) if above else (a, b, top / (top + bottom))
    return (b, a, 1 / (1 + odds)) if above else (a, b, 1 / (1 + 1 / odds))


class BetaMass(Mass):
    """P(lower < X/(1 − X) < upper) for X ~ Beta(a, b): arguments (a, b, lower, upper).

    The limits are odds, from which both X and 1 − X follow without a subtraction.
    """

    nargs = 4
    start = S.Zero
    row = Row(
        latex=lambda *tail: _BETA((at := _beta_tail(*tail))[2], *at[:2]),
        sympy=lambda sp, *tail: sp.betainc_regularized(*(at := _beta_tail(*tail))[:2], 0, at[2]),
        mpmath=lambda mp, a, b, odds, above: (
            mp.betainc(*(at := _beta_tail(a, b, odds, above))[:2], 0, at[2], regularized=True)
            if odds
            else mp.mpf(above)
        ),
        scipy=lambda special, *tail: special.betainc(*_beta_tail(*tail)),
        arb="beta_tail",
        precise="log_beta_mass",
        runtime="beta",
    )

    @property
    def middle(self) -> Expr:
        return self.shapes[0] / self.shapes[1]

    def log_density(self, x: Expr) -> Expr:
        a, b = self.shapes
        return (a - 1) * log(x) - (a + b) * log(1 + x) - log_beta(a, b)


def log_beta(a: Expr, b: Expr) -> Expr:
    """The logarithm of the beta function."""
    return LogGamma(a) + LogGamma(b) - LogGamma(a + b)


def _log_series(above: tuple[Expr, ...], below: Expr, z: Expr, k: Symbol) -> Expr:
    """The hypergeometric series [16.2.1], whose terms are positive if its arguments are."""
    rising = sum(LogGamma(a + k) for a in above) - LogGamma(below + k) - LogGamma(k + 1)
    first = sum(map(LogGamma, above)) - LogGamma(below)
    return LogSum(rising + k * log(z), k, 0, oo, ()) - first


def _by_series(name: str) -> Callable[..., Any]:
    """mpmath's function, made to give up at once where it would crawl. The definition is quick."""
    return lambda mp, *arguments: getattr(mp, name)(
        *arguments, maxterms=1000 + 4 * mp.prec, maxprec=2000 + 4 * mp.prec
    )


class UpperGamma(Special):
    """Γ(s, x) for x > 0 [8.2.2]. Unlike a `GammaMass`, it allows s ≤ 0."""

    nargs = 2
    is_positive = True
    row = Row(
        latex=written("IncompleteGamma", "Γ", "$Γ(·, ·)$ is the upper incomplete gamma function"),
        sympy=lambda sp, s, x: sp.uppergamma(s, x),
        mpmath=lambda mp, s, x: mp.gammainc(s, x),
        arb="gamma_upper",
    )

    def log_definition(self, u: Symbol) -> Expr:
        s, x = self.args
        return LogIntegral((s - 1) * log(u) - u, u, x, oo, (s,))

    def derivatives(self) -> dict[int, Expr]:
        s, x = self.args
        return {1: -(x ** (s - 1)) * exp(-x)}


class Hyp1F1(Special):
    """Kummer's ₁F₁(a; b; z), for b > a > 0 [13.4.1] or for positive arguments."""

    nargs = 3
    is_positive = True
    row = Row(
        latex=written(
            "Kummer",
            "{}_{1}F_{1}",
            "${}_{1}F_{1}$ is Kummer’s confluent hypergeometric function",
            semicolons=(1, 2),
        ),
        sympy=lambda sp, a, b, z: sp.hyper((a,), (b,), z),
        mpmath=_by_series("hyp1f1"),
        scipy=lambda special, *arguments: special.hyp1f1(*arguments),
        arb="hypgeom_1f1",
    )

    def needs(self) -> tuple[Expr, ...]:
        return tuple(self.args[:2])

    def log_definition(self, u: Symbol) -> Expr:
        a, b, z = self.args
        # The variable is the odds of Euler's, so that neither end needs a subtraction.
        weight = (a - 1) * log(u) - b * log(1 + u) + z * u / (1 + u)
        euler = LogIntegral(weight, u, 0, oo, (a / (b - a), a / (b - z), z / (b - a)))
        return Piecewise((euler - log_beta(a, b - a), b > a), (_log_series((a,), b, z, u), True))

    def derivatives(self) -> dict[int, Expr]:
        a, b, z = self.args
        return {2: a / b * Hyp1F1(a + 1, b + 1, z)}


class hyperu(Public):
    """Tricomi's U(a, b, z) for a > 0 and z > 0 [13.4.4]."""

    nargs = 3
    is_positive = True
    row = Row(
        latex=written("Tricomi", "U", "$U$ is Tricomi’s confluent hypergeometric function"),
        sympy=lambda sp, *arguments: hyperu(*arguments),
        mpmath=_by_series("hyperu"),
        arb="hypgeom_u",
    )

    def needs(self) -> tuple[Expr, ...]:
        return self.args[0], self.args[2]

    def log_definition(self, u: Symbol) -> Expr:
        a, b, z = self.args
        weight = (a - 1) * log(u) + (b - a - 1) * log(1 + u) - z * u
        peak = (b - 1 - z + sqrt((b - 1 - z) ** 2 + 4 * a * z)) / (2 * z)
        return LogIntegral(weight, u, 0, oo, (peak,)) - LogGamma(a)

    def derivatives(self) -> dict[int, Expr]:
        a, b, z = self.args
        return {2: -a * hyperu(a + 1, b + 1, z)}


class Hyp2F1(Special):
    """Gauss's ₂F₁(a, b; c; z) at z < 1, for a or b in (0, c) [15.6.1] or for positive arguments."""

    nargs = 4
    is_positive = True
    row = Row(
        latex=written(
            "Gauss",
            "{}_{2}F_{1}",
            "${}_{2}F_{1}$ is Gauss’s hypergeometric function",
            semicolons=(2, 3),
        ),
        sympy=lambda sp, a, b, c, z: sp.hyper((a, b), (c,), z),
        mpmath=_by_series("hyp2f1"),
        scipy=lambda special, *arguments: special.hyp2f1(*arguments),
        arb="hypgeom_2f1",
    )

    def needs(self) -> tuple[Expr, ...]:
        a, b, c, z = self.args
        for first, second in ((a, b), (b, a)):
            if first.could_extract_minus_sign():
                return second, c - second, 1 - z
        return a, b, c, 1 - z

    def log_definition(self, u: Symbol) -> Expr:
        a, b, c, z = self.args

        def euler(a: Expr, b: Expr) -> tuple[Expr, Basic]:
            weight = (b - 1) * log(u) + (a - c) * log(1 + u) - a * log(1 + (1 - z) * u)
            area = LogIntegral(weight, u, 0, oo, (b / (c - b), 1 / (1 - z)))
            return area - log_beta(b, c - b), (b > 0) & (c > b)

        return Piecewise(euler(a, b), euler(b, a), (_log_series((a, b), c, z, u), True))

    def derivatives(self) -> dict[int, Expr]:
        a, b, c, z = self.args
        return {3: a * b / c * Hyp2F1(a + 1, b + 1, c + 1, z)}


class BesselK(Special):
    """The modified Bessel function K of any order, at z > 0 [10.32.10]."""

    nargs = 2
    is_positive = True
    row = Row(
        latex=written(
            "Macdonald", "K", "$K_{ν}$ is the modified Bessel function of the second kind", 1
        ),
        sympy=lambda sp, order, z: sp.besselk(order, z),
        mpmath=_by_series("besselk"),
        scipy=lambda special, *arguments: special.kv(*arguments),
        arb="bessel_k",
    )

    def needs(self) -> tuple[Expr, ...]:
        return (self.args[1],)

    def log_definition(self, u: Symbol) -> Expr:
        order, z = self.args
        peak = (order + sqrt(order**2 + z**2)) / z
        return LogIntegral((order - 1) * log(u) - z * (u + 1 / u) / 2, u, 0, oo, (peak,)) - log(2)

    def derivatives(self) -> dict[int, Expr]:
        order, z = self.args
        return {1: -(BesselK(order - 1, z) + BesselK(order + 1, z)) / 2}


class BesselI(Special):
    """The modified Bessel function I of an order above −1, at z > 0 [10.25.2]."""

    nargs = 2
    is_positive = True
    row = Row(
        latex=written(
            "Bessel", "I", "$I_{ν}$ is the modified Bessel function of the first kind", 1
        ),
        sympy=lambda sp, order, z: sp.besseli(order, z),
        mpmath=_by_series("besseli"),
        arb="bessel_i",
    )

    def log_definition(self, u: Symbol) -> Expr:
        order, z = self.args
        weight = 2 * u * log(z / 2) - LogGamma(u + 1) - LogGamma(u + order + 1)
        peak = (sqrt(order**2 + z**2) - order) / 2
        return order * log(z / 2) + LogSum(weight, u, 0, oo, (peak,))

    def derivatives(self) -> dict[int, Expr]:
        order, z = self.args
        return {1: BesselI(order + 1, z) + order / z * self}


_RIEMANN = written("Riemann", "ζ", "$ζ(·)$ is Riemann’s zeta function")
_HURWITZ = written("Hurwitz", "ζ", "$ζ(·, ·)$ is Hurwitz’s zeta function")


class Zeta(Special):
    """Hurwitz's ζ(s, a) for s > 1 and a > 0 [25.11.1]. Riemann's is the case a = 1."""

    nargs = 2
    is_positive = True
    row = Row(
        latex=lambda s, a: _RIEMANN(s) if a == 1 else _HURWITZ(s, a),
        sympy=lambda sp, s, a: sp.zeta(s, a),
        mpmath=lambda mp, s, a: mp.zeta(s, a),
        scipy=lambda special, s, a: special.zeta(s, a),
    )

    def needs(self) -> tuple[Expr, ...]:
        s, a = self.args
        return s - 1, a

    def log_definition(self, u: Symbol) -> Expr:
        s, a = self.args
        # The series converges too slowly near s = 1, so this is [25.11.25].
        weight = (s - 1) * log(u) - a * u - LogDiffExp(0, -u)
        return LogIntegral(weight, u, 0, oo, ((s - 1) / a,)) - LogGamma(s)

    def derivatives(self) -> dict[int, Expr]:
        s, a = self.args
        return {1: -s * Zeta(s + 1, a)}


class pcfd(Public):
    """Whittaker's parabolic cylinder function D of a negative order [12.5.1]."""

    nargs = 2
    is_positive = True
    row = Row(
        latex=written("Cylinder", "D", "$D_{ν}$ is the parabolic cylinder function", 1),
        sympy=lambda sp, *arguments: pcfd(*arguments),
        mpmath=_by_series("pcfd"),
    )

    def log_definition(self, u: Symbol) -> Expr:
        order, z = self.args
        weight = (-order - 1) * log(u) - (u + z) ** 2 / 2
        peak = (sqrt(z**2 - 4 * order) - z) / 2
        return z**2 / 4 + LogIntegral(weight, u, 0, oo, (peak,)) - LogGamma(-order)

    def derivatives(self) -> dict[int, Expr]:
        order, z = self.args
        return {1: order * pcfd(order - 1, z) - z / 2 * self}


def _owens_t(mp: Any, h: Any, a: Any) -> Any:
    """mpmath's tolerance is absolute, so the integral is first scaled to be near 1."""
    unit = min(abs(a), 1 / max(1, abs(h)))
    if not unit:
        return mp.zero
    # Beyond this the integrand is below the working precision.
    reach = min(abs(a), mp.sqrt(2 * mp.prec) / abs(h) if h else mp.inf) / unit
    cuts = [0, *(4**k for k in range((mp.mag(reach) + 1) // 2) if 4**k < reach), reach]
    area = mp.quad(lambda x: mp.exp(-((h * unit * x) ** 2) / 2) / (1 + (unit * x) ** 2), cuts)
    return mp.sign(a) * unit * area * mp.exp(-h * h / 2) / (2 * mp.pi)


class owens_t(Public):
    """Owen's T(h, a) = ∫ exp(−h²(1 + x²)/2)/(1 + x²) dx/2π, from 0 to a (Owen 1956)."""

    nargs = 2
    row = Row(
        latex=written("Owen", r"\mathrm{T}", r"$\mathrm{T}(·, ·)$ is Owen’s T function"),
        sympy=lambda sp, *arguments: owens_t(*arguments),
        mpmath=_owens_t,
        precise="owens_t",
    )

    def _log_per_unit(self, u: Symbol) -> Expr:
        h, a = self.args
        weight = -(h**2) * (1 + (a * u) ** 2) / 2 - log(1 + (a * u) ** 2)
        return LogIntegral(weight, u, 0, 1, (1 / sqrt(a**2 * (1 + h**2)),)) - log(2 * pi)

    def definition(self, u: Symbol) -> Expr:
        return self.args[1] * exp(self._log_per_unit(u))

    def log_definition(self, u: Symbol) -> Expr:
        return log(self.args[1]) + self._log_per_unit(u)

    def derivatives(self) -> dict[int, Expr]:
        h, a = self.args
        return {
            0: exp(-(h**2) / 2) / sqrt(2 * pi) * (S.Half - exp(LogMass(NormalMass(-oo, a * h)))),
            1: exp(-(h**2) * (1 + a**2) / 2) / (2 * pi * (1 + a**2)),
        }


def _bivariate_normal(mp: Any, h: Any, k: Any, rho: Any) -> Any:
    """Owen's (1956) formula, at a precision that makes up for what its terms cancel."""

    def terms(x: Any, y: Any) -> list[Any]:
        root = mp.sqrt(1 - rho * rho)
        if not (x and y):
            return [mp.ncdf(x + y) / 4, _owens_t(mp, x + y, rho / root) / 2]
        # For x > 0 > y, the formula's −1/2 turns Φ(x)/2 into a small tail.
        half = -mp.ncdf(-x) / 2 if x > 0 > y else mp.ncdf(x) / 2
        return [half, -_owens_t(mp, x, (y - rho * x) / (x * root))]

    extra = 20
    while True:
        with mp.extraprec(extra):
            parts = terms(h, k) + terms(k, h)
            total = mp.fsum(parts)
        if total > 0 and max(map(mp.mag, parts)) - mp.mag(total) < extra - 10:
            return total
        extra *= 3


class bivariate_normal(Public):
    """P(X < h, Y < k) for standard normal X and Y with correlation ρ: arguments (h, k, ρ)."""

    nargs = 3
    is_positive = True
    row = Row(
        latex=written(
            "BivariateNormalCdf",
            "Φ_{2}",
            "$Φ_{2}(·, ·; ρ)$ is the standard bivariate normal c.d.f. at correlation $ρ$",
            semicolons=(2,),
        ),
        sympy=lambda sp, *arguments: bivariate_normal(*arguments),
        mpmath=_bivariate_normal,
    )

    def _log_slope(self, x: Expr, y: Expr) -> Expr:
        rho = self.args[2]
        given = NormalMass(-oo, (y - rho * x) / sqrt(1 - rho**2))
        return given.log_density(x) + LogMass(given)

    def log_definition(self, u: Symbol) -> Expr:
        h, k, rho = self.args
        return LogIntegral(self._log_slope(u, k), u, -oo, h, (0, rho * k, k / rho))

    def derivatives(self) -> dict[int, Expr]:
        h, k, _ = self.args
        return {0: exp(self._log_slope(h, k)), 1: exp(self._log_slope(k, h))}
