"""One integral or sum in closed form: the kernels, with polynomials and changes of variable."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import permutations

from sympy import (
    Add,
    Expr,
    Pow,
    S,
    Symbol,
    default_sort_key,
    degree,
    exp,
    expand,
    expand_power_base,
    log,
    oo,
)

from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.kernels import RULES, FactoredIntegrand, KernelIntegral
from symcep.symbolic.integration.series import series
from symcep.symbolic.logform import collected, expanded, log_of
from symcep.symbolic.record import Variable

Rule = Callable[[FactoredIntegrand], KernelIntegral | None]


@lru_cache(maxsize=2048)
def recognise(
    weight: Expr, over: Variable, facts: Facts, *, hopeful: bool = False
) -> KernelIntegral | None:
    """∫ exp(weight) in closed form, or None.

    Args:
        facts: What is known of the other symbols.
        hopeful: Accept a kernel whose conditions may hold, and leave them to the caller.
    """
    for prefix, f in substitutions(weight, over, facts):
        kernel = _in_this_variable(f, (series,) if over.discrete else RULES, facts, hopeful)
        if kernel and not prefix:
            return kernel
        if kernel:
            name = "gamma" if kernel.name == "exponential" else kernel.name
            return replace(kernel, name=prefix + name, parameters=())
    return None


def substitutions(
    weight: Expr, over: Variable, facts: Facts
) -> Iterator[tuple[str, FactoredIntegrand]]:
    """The integrand as it is, and then after each change of variable, with that change's name."""

    def integrand(weight: Expr, v: Variable) -> FactoredIntegrand:
        inside = facts.with_variables(v)
        return FactoredIntegrand.of(expanded(weight, inside), v.symbol, v.lower, v.upper, inside)

    yield "", integrand(weight, over)
    if over.discrete:
        return
    changes = _changes(expand_power_base(weight), over, facts.with_variables(over))
    for prefix, inverse, changed in changes:
        now = facts.with_variables(changed)
        slope = factored(inverse.diff(changed.symbol))
        size = log_of((now.sign(slope) or 1) * slope, now)
        moved = expand_power_base(weight.xreplace({over.symbol: inverse}))
        yield prefix, integrand(expanded(moved + size, now), changed)


def _in_this_variable(
    f: FactoredIntegrand, rules: Sequence[Rule], facts: Facts, hopeful: bool
) -> KernelIntegral | None:
    def first_fit(integrand: FactoredIntegrand) -> KernelIntegral | None:
        for rule in rules:
            kernel = rule(integrand)
            # Only over its whole range does a kernel diverge wherever its conditions fail.
            if kernel and all(
                facts.is_positive(c)
                or (hopeful and kernel.log_share == 0 and facts.sign(c) not in (0, -1))
                for c in kernel.conditions
            ):
                return kernel
        return None

    kernel = first_fit(f)
    polynomial, rest = f.without_polynomial()
    if kernel or polynomial == 1:
        return kernel
    kernel = first_fit(rest)
    return kernel and _times_polynomial(kernel, polynomial, f)


def _times_polynomial(
    kernel: KernelIntegral, polynomial: Expr, f: FactoredIntegrand
) -> KernelIntegral | None:
    """The kernel's integral times the polynomial's mean under its law."""
    top = int(degree(polynomial, f.x))
    if kernel.moment is None or kernel.log_share != 0:
        return None
    # About the mean, a square gives (mean − root)² + variance, in which nothing cancels.
    shift = f.facts.tidy(kernel.moment(1))
    taylor = coefficients(polynomial.xreplace({f.x: f.x + kernel.origin + shift}), f.x, top) or ()
    terms = []
    for k, coefficient in enumerate(taylor):
        raw = coefficients(expand((f.x - shift) ** k), f.x, k) or ()
        central = Add(*(c * kernel.moment(j) for j, c in enumerate(raw)))
        terms.append(f.facts.tidy(coefficient * central))
    total = collected(kernel.log_total + f.log(Add(*terms)))
    return KernelIntegral(f"polynomial times {kernel.name}", total, kernel.conditions)


def _changes(weight: Expr, over: Variable, facts: Facts) -> Iterator[tuple[str, Expr, Variable]]:
    """Monotone changes of variable that the weight suggests: (name, x in terms of y, y's range)."""
    x = over.symbol
    positive, real = Symbol("~y", positive=True), Symbol("~y", real=True)
    f = FactoredIntegrand.of(weight, x, over.lower, over.upper, facts)
    places = Add(f.exponent, *f.powers, evaluate=False)
    inner_logs = {node for node in places.atoms(log) if holds(node, x)}
    seen = set()
    for part in sorted(places.atoms(Pow, exp) | inner_logs, key=default_sort_key):
        base, power = (part.args[0], S.Zero) if isinstance(part, log) else part.as_base_exp()
        if holds(power, x):
            line = None if holds(base, x) else coefficients(power * log(base), x, 1)
            side = facts.sign(line[1]) if line else None
            if line and side:
                low, high = (exp(end) for end in f.span(S.Zero, side, side * line[1]))
                yield "log-", log(positive) / line[1], Variable(positive, low, high)
            continue
        line = coefficients(base, x, 1) if holds(base, x) else None
        root = -line[0] / line[1] if line else None
        side = facts.sign(x - root) if line else None
        if not side or (root, power) in seen:
            continue
        seen.add((root, power))
        ends = f.span(root, side)
        if power == 0:
            low, high = (-oo if end == 0 else log(end) for end in ends)
            yield "log-", root + side * exp(real), Variable(real, low, high)
        elif growth := facts.sign(power):
            limits = {S.Zero: S.Zero, oo: oo} if growth > 0 else {S.Zero: oo, oo: S.Zero}
            low, high = [limits.get(end, end**power) for end in ends][::growth]
            prefix = "inverse " if power == -1 else "generalised "
            yield prefix, root + side * positive ** (1 / power), Variable(positive, low, high)
    # With powers that add up to −2, a fractional linear map leaves two of three linear factors.
    lines = f.lines() if len(f.powers) == 3 and not (f.others or holds(f.exponent, x)) else None
    if lines and expand(Add(*f.powers.values())) == -2:
        for near, far in permutations(lines, 2):
            between = near.direction != far.direction and facts.sign(far.root - near.root)
            if between and near.root in (over.lower, over.upper):
                odds = (
                    oo if end == far.root else facts.tidy((end - near.root) / (far.root - end))
                    for end in (over.lower, over.upper)[:: near.direction]
                )
                inverse = (near.root + far.root * positive) / (1 + positive)
                yield "generalised ", inverse, Variable(positive, *odds)
    if inner_logs and facts.sign(x * (1 - x)) == 1:
        low, high = (
            {S.Zero: -oo, S.One: oo}.get(end) or log(end / (1 - end))
            for end in (over.lower, over.upper)
        )
        yield "logit-", exp(real) / (1 + exp(real)), Variable(real, low, high)
