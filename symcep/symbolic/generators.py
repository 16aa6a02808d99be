"""Proving identities between sums of products, by writing them in exponentials and powers alone.

Each probability or integral becomes exp of a symbol, its generator. An identity that holds
for any values of the generators holds for the true ones, so a proof here is never wrong.
"""

from collections.abc import Iterable

from sympy import Add, Dummy, Expr, Float, Mul, S, Symbol, default_sort_key, exp, expand, log, oo

from symcep.symbolic.algebra import factored, holds, symbols_of
from symcep.symbolic.facts import Facts
from symcep.symbolic.logform import collected, expanded, log_of, separate, split
from symcep.symbolic.nodes import LogAddExp, LogDiffExp, LogIntegral, LogMass, Mass
from symcep.symbolic.products import is_expandable, is_huge

_HIGHEST_POWER = 4
_DIGITS = 40


def apart(total: Expr, x: Symbol) -> tuple[Expr, Expr]:
    """(the terms free of x, the terms that hold it), with x taken out of integrals if it can be."""
    logs, rest = split(total)
    terms = [expand(rest, log=False, power_exp=False)]
    for node, times in logs.items():
        if isinstance(node, LogIntegral) and holds(node, x):
            constant, varying = apart(node.log_weight, x)
            if not holds(varying, node.variable):
                marks = [mark for mark in node.landmarks if not holds(mark, x)]
                terms += [times * varying, times * node.func(constant, *node.args[1:-1], marks)]
                continue
        terms.append(times * node)
    return separate(Add(*terms), x)


class Generators:
    """The symbols that stand for the logarithms of transcendental factors."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._symbols: dict[Expr, Symbol] = {}

    def total(self, logarithms: Iterable[Expr]) -> Expr:
        """Σ exp(logarithm), in the generators."""
        return Add(*map(self._product, logarithms))

    def are_equal(self, first: Expr, second: Expr) -> bool:
        """Whether two logarithms are provably equal."""
        if first == second or first.is_infinite or second.is_infinite:
            return bool(first == second)
        return _is_one(self._product(first - second))

    def log_constant(self, ratio: Expr, t: Symbol) -> Expr | None:
        """The logarithm of a formula in the generators, if it provably does not depend on t."""
        moving = [t, *(g for logarithm, g in self._symbols.items() if holds(logarithm, t))]
        elsewhere = {g: Dummy(g.name, **g.assumptions0) for g in moving}
        if not _is_one(ratio / ratio.xreplace(elsewhere)):
            return None
        # The two sides are multiples of each other, so the terms of any one kind give the ratio.
        sides = [
            [term.as_independent(*moving, as_Add=False) for term in Add.make_args(expand(side))]
            for side in ratio.as_numer_denom()
        ]
        kind = min((varying for _, varying in sides[0]), key=default_sort_key)
        above, below = (Add(*(c for c, varying in side if varying == kind)) for side in sides)
        if below == 0:
            return None
        back = {g: logarithm for logarithm, g in self._symbols.items()}
        return collected(log_of(factored(above / below), self._facts).xreplace(back))

    def _product(self, total: Expr) -> Expr:
        logs, rest = split(expanded(total, self._facts))
        factors = [exp(expand(rest, log=False))]
        for node, times in logs.items():
            whole, _ = expand(times).as_coeff_Add()
            if isinstance(node, log) and node.args[0].is_Atom:
                plain = not is_huge(node.args[0], whole)
            else:
                plain = whole.is_Integer and abs(whole) <= _HIGHEST_POWER
            whole = whole if plain else S.Zero
            others = exp(expand((times - whole) * self._generator(node)))
            factors += [self._argument(node) ** whole if whole else S.One, others]
        return Mul(*factors)

    def _generator(self, logarithm: Expr) -> Symbol:
        return self._symbols.setdefault(logarithm, Symbol(f"~{len(self._symbols)}", real=True))

    def _argument(self, node: Expr) -> Expr:
        """The quantity that a node is the logarithm of."""
        if isinstance(node, log):
            return node.args[0].replace(exp, self._product)
        if isinstance(node, LogAddExp):
            return self.total(node.args)
        if isinstance(node, LogDiffExp):
            return self._product(node.args[0]) - self._product(node.args[1])
        if isinstance(node, LogMass):
            mass = node.args[0]
            return self._cdf(mass, mass.upper) - self._cdf(mass, mass.lower)
        return self._integral(node) if isinstance(node, LogIntegral) else exp(self._generator(node))

    def _cdf(self, mass: Mass, end: Expr) -> Expr:
        end = expand(end)
        if end in (mass.start, oo):
            return S.One if end is oo else S.Zero
        # The laws on the whole line are symmetric.
        if mass.start.is_infinite and (end == 0 or end.could_extract_minus_sign()):
            return S.Half if end == 0 else 1 - self._cdf(mass, -end)
        return exp(self._generator(LogMass(mass.func(*mass.shapes, mass.start, end))))

    def _integral(self, node: LogIntegral) -> Expr:
        """An integral shares its generator with its multiples and with its mirror image."""
        x, lower, upper = Symbol(node.variable.name, real=True), node.lower, node.upper
        views = [(x, lower, upper), (-x, -upper, -lower)]
        if not (lower.is_infinite or upper.is_infinite):
            views = [(lower + x, 0, expand(upper - lower)), (upper - x, 0, expand(upper - lower))]
        forms = []
        for place, *ends in views:
            logs, rest = split(node.log_weight.xreplace({node.variable: place}))
            weight = Add(rest, *(times * _plain(part) for part, times in logs.items()))
            constant, varying = apart(weight, x)
            forms.append((node.func(varying, x, *ends, ()), constant))
        integral, constant = min(forms, key=lambda form: default_sort_key(form[0]))
        return self._product(constant) * exp(self._generator(integral))


def _plain(node: Expr) -> Expr:
    """A factor of an integrand in a form that is the same however it was reached."""
    if isinstance(node, LogMass) and node.args[0].start.is_infinite:
        mass = node.args[0]
        ends = ((mass.lower, mass.upper), (-mass.upper, -mass.lower))
        masses = (mass.func(*mass.shapes, *map(expand, pair)) for pair in ends)
        return LogMass(min(masses, key=default_sort_key))
    return log(expand(node.args[0])) if isinstance(node, log) else node


def _is_one(ratio: Expr) -> bool:
    """One value rules out most candidates, before the long expansion that proves the others."""
    above, below = ratio.as_numer_denom()
    at = {x: Float(1 + 1 / (i + 3.1), _DIGITS) for i, x in enumerate(symbols_of(ratio))}
    value = (above.xreplace(at) / below.xreplace(at)).evalf(_DIGITS)
    differs = value.is_Float and abs(value - 1) > 10 ** (-_DIGITS / 2)
    return not differs and is_expandable(ratio) and expand(above - below) == 0
