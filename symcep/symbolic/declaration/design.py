"""The design parameters: their keywords, their order, and a few designs inside the domain."""

import keyword
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from sympy import Basic, Expr, Rational, S, Symbol

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds
from symcep.symbolic.declaration.problem import in_ancestral_order
from symcep.symbolic.facts import Facts
from symcep.symbolic.record import DesignParameter

RESERVED = frozenset({"at", "axis", "digits", "effect", "loss_ratio", "prior_odds10"})

# One row for each example. Each symbol starts at its own place in the row, so that no two agree.
_WHOLE = (
    (20, 10, 5, 3, 8, 2, 1, 30, 100, 0),
    (7, 4, 12, 3, 2, 1, 30, 100, 0),
    (50, 6, 30, 3, 2, 1, 100, 0),
)
_REAL = (
    ("2", "1", "3", "1/2", "3/2", "3/10", "5", "1/10", "20", "100", "0", "-1", "-1/2", "-5"),
    ("7/10", "5/2", "4", "2/5", "6", "1/5", "6/5", "1/20", "30", "200", "0", "-2", "-1/4", "-7"),
    ("7/2", "3/5", "8/5", "9/2", "1/4", "8", "4/5", "1/50", "40", "300", "0", "-3", "-3/4", "-9"),
)
_MOST_TRIALS = 20000


def keyword_for(name: str) -> str:
    """The Python keyword for a symbol's name: `n_{1}` gives `n_1`, and `lambda` gives `lambda_`."""
    word = unicodedata.normalize("NFKC", re.sub(r"[\\{}]", "", name))
    word = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in word)
    word = word if word.isidentifier() and not word.startswith("_") else f"x{word}"
    return f"{word}_" if keyword.iskeyword(word) or word in RESERVED else word


def parameters(
    design: tuple[Symbol, ...], defaults: dict[Symbol, Expr], facts: Facts
) -> tuple[DesignParameter, ...]:
    """Those without a default first, and each default after the parameters that it holds."""
    ranked = sorted(design, key=lambda s: (s in defaults, s not in facts.integers, s.name))
    needs = {symbol: set(defaults.get(symbol, S.Zero).free_symbols) for symbol in ranked}
    found = tuple(
        DesignParameter(s, keyword_for(s.name), s in facts.integers, defaults.get(s))
        for s in in_ancestral_order(needs, "defaults")
    )
    seen: dict[str, Symbol] = {}
    for p in found:
        if seen.setdefault(p.keyword, p.symbol) != p.symbol:
            raise ModelError(
                f"{seen[p.keyword].name!r} and {p.symbol.name!r} would both be the keyword "
                f"{p.keyword}; rename one"
            )
    return found


def examples(
    listed: tuple[DesignParameter, ...], conditions: tuple[Basic, ...], wished: dict[Symbol, Expr]
) -> tuple[tuple[Rational, ...], ...]:
    """Three designs in the domain. The first keeps to the user's example and defaults."""
    for p in listed:
        for role, value in (("default", p.default), ("example", wished.get(p.symbol))):
            if value is not None and value.is_number:
                _check(p, role, value, conditions)
    found = []
    for row in range(len(_REAL)):
        trials = _designs(listed, conditions, wished if row == 0 else {}, row, {})
        found += list(islice(filter(None, islice(trials, _MOST_TRIALS)), 1))
        if not listed:
            return ((),)
        if not found:
            needs = ", ".join(map(str, conditions))
            raise ModelError(
                f"found no design with {needs}; give one with `example`, or check these"
            )
    return tuple(dict.fromkeys(tuple(design[p.symbol] for p in listed) for design in found))


def usable(
    designs: tuple[tuple[Rational, ...], ...],
    listed: tuple[DesignParameter, ...],
    conditions: tuple[Basic, ...],
) -> tuple[tuple[Rational, ...], ...]:
    """The designs without those at which B has turned out to be constant."""
    values = (dict(zip((p.symbol for p in listed), design, strict=True)) for design in designs)
    met = [all(is_met(condition, at) for condition in conditions) for at in values]
    kept = tuple(design for design, inside in zip(designs, met, strict=True) if inside)
    return kept or examples(listed, conditions, {})


def _check(p: DesignParameter, role: str, value: Expr, conditions: tuple[Basic, ...]) -> None:
    own = (c for c in conditions if c.free_symbols == {p.symbol} and c.rel_op != "!=")
    broken = value.is_real and next((c for c in own if not c.xreplace({p.symbol: value})), None)
    if not value.is_real or broken is not None or (p.integer and not value.is_integer):
        need = "a whole number" if p.integer else "a real number"
        need = broken if isinstance(broken, Basic) else need
        raise ModelError(f"the {role} {p.symbol} = {value} is outside the domain: it needs {need}")


def _designs(
    listed: tuple[DesignParameter, ...],
    conditions: tuple[Basic, ...],
    wished: dict[Symbol, Expr],
    row: int,
    chosen: dict[Symbol, Rational],
) -> Iterator[dict[Symbol, Rational] | None]:
    """A backtracking search, which yields None at each dead end so that it can be bounded."""
    if len(chosen) == len(listed):
        yield chosen
        return
    p = listed[len(chosen)]
    for value in _candidates(p, conditions, wished, row, chosen):
        design = {**chosen, p.symbol: value}
        due = (c for c in conditions if holds(c, p.symbol) and c.free_symbols <= set(design))
        if (value.is_Integer or not p.integer) and all(is_met(c, design) for c in due):
            yield from _designs(listed, conditions, wished, row, design)
        yield None


def is_met(condition: Basic, design: dict[Symbol, Rational]) -> bool:
    """Whether a relation holds at a design."""
    sides = [side.xreplace(design) for side in condition.args]
    if not all(side.is_real for side in sides):
        return False
    # SymPy leaves a relation undecided if its sides agree to many digits, as log 4 and 2·log 2 do.
    decided = condition.func(*sides)
    return bool(condition.func(0, 0) if decided.is_Relational else decided)


def _candidates(
    p: DesignParameter,
    conditions: tuple[Basic, ...],
    wished: dict[Symbol, Expr],
    row: int,
    chosen: dict[Symbol, Rational],
) -> Iterator[Rational]:
    given = wished.get(p.symbol, p.default if row == 0 else None)
    if given is not None and (value := given.xreplace(chosen)).is_real and value.is_number:
        yield value if value.is_Rational else Rational(str(value.evalf(3)))
    if p.symbol in wished:
        return
    usual = [Rational(number) for number in (_WHOLE if p.integer else _REAL)[row]]
    yield from sorted(usual, key=lambda number: number in chosen.values() or number.p <= 0)
    # A narrow or distant domain: try near the numbers that its conditions hold.
    edges = sorted(set().union(*(c.atoms(Rational) for c in conditions if holds(c, p.symbol))))
    yield from (edge + step for edge in edges for step in (1, -1))
    yield from ((a + b) / 2 for a in edges for b in edges if a < b)
