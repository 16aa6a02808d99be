"""A formula with named parts as LaTeX, set as the document sets it."""

from __future__ import annotations

from sympy import (
    And,
    Basic,
    Dummy,
    Expr,
    Float,
    Piecewise,
    S,
    Symbol,
    Tuple,
    ordered,
    preorder_traversal,
)

from symcep.emit.documents.arrangement import is_letter
from symcep.emit.documents.blocks import Formula, Words
from symcep.emit.documents.characters import latex_math, latex_text
from symcep.emit.documents.notation import Notation
from symcep.emit.documents.roles import Roles
from symcep.emit.documents.survey import paired
from symcep.emit.documents.tidy import tidy
from symcep.emit.documents.typesetter import Typesetter
from symcep.formulas.evaluation import Evaluable
from symcep.symbolic.levels.case import LEVEL_CDF, LEVEL_DENSITY, LEVEL_SF, PSI, PSI_INVERSE
from symcep.symbolic.levels.nodes import Clamped, Where
from symcep.symbolic.record import Equation

_OF_A_LEVEL = (*LEVEL_CDF, *LEVEL_SF, LEVEL_DENSITY, PSI, PSI_INVERSE)


def typeset(formula: Where) -> str:
    """The formula, then what its names mean, and then the range of b on which it holds."""
    heads = [head for node in formula.atoms(Where) for head in node.definitions if head.args]
    levels = {head.args[0].name for head in heads if head.func in _OF_A_LEVEL or is_letter(head)}
    level = Symbol(min(levels, default="level"), positive=True)
    plain = {x: Symbol(x.name, real=True, integer=x.is_integer) for x in formula.atoms(Dummy)}
    plain |= {x: level for x in formula.atoms(Symbol) if x.name in levels}
    decimals = {x: Dummy(positive=True) for x in formula.atoms(Float)}
    plain |= {x: name if x > 0 else -name for x, name in decimals.items()}
    design = [x for x in ordered(formula.free_symbols) if x not in plain]
    names = {x.name for x in plain.values() if x.is_Symbol} | {head.name for head in heads}
    statistics = [plain[head.args[0]] for head in heads if head.args[0].name not in levels]
    notation = Notation([*design, *statistics[:1]], level, names - {level.name})
    for x, name in decimals.items():
        notation.spell(name, f"{abs(float(x)):.15g}".replace("e", r"\mathrm{e}"))
    roles = Roles(
        frozenset([*design, *decimals.values()]), frozenset(x for x in design if x.is_integer)
    )
    page = Typesetter(notation, roles, flat=False)
    formula = _in_table(formula, plain)
    cases = (
        formula.body.args if isinstance(formula.body, Piecewise) and not formula.definitions else ()
    )
    lines: list[str] = []
    for value, condition in cases or [(formula, S.true)]:
        if cases:
            words = ("otherwise",) if condition is S.true else ("if ", page.inline(condition))
            lines.append(_text((*words, ":")))
        lines += _lines(value if isinstance(value, Where) else Where(value), level, page)
    rows = r" \\ ".join(f"&{line}" for line in lines)
    return latex_math(rf"\begin{{aligned}}{rows}\end{{aligned}}")


def _lines(formula: Where, level: Symbol, page: Typesetter) -> list[str]:
    """Clamps are left out, but for the first on the level, which is stated as a range."""
    clamps = (x for x in preorder_traversal(formula) if isinstance(x, Clamped))
    ranges = (x.args[2::2] for x in clamps if x.args[1] == level)
    lower, upper = next(ranges, (S.Zero, S.Infinity))
    bounds = And(*[lower < level] * (lower != 0), *[level < upper] * (upper is not S.Infinity))
    bare = formula.replace(lambda x: isinstance(x, Clamped), lambda x: x.args[0])
    needed = Where.closure(Tuple(bare.body, lower, upper), bare.definitions).definitions
    named = paired([Equation(*pair) for pair in needed.items()])
    equations = [Equation(e.left, tidy(e.right, page.roles)) for e in named]
    lines = page.explained(tidy(bare.body, page.roles), equations)
    return lines + [_text(("for ", page.inline(bounds)))] * (bounds is not S.true)


def _text(words: Words) -> str:
    return "".join(
        word.tex if isinstance(word, Formula) else rf"\text{{{latex_text(str(word))}}}"
        for word in words
    )


def _in_table(formula: Basic, plain: dict[Basic, Expr]) -> Basic:
    if not formula.args:
        return plain.get(formula, formula)
    rebuilt = formula.func(*(_in_table(part, plain) for part in formula.args))
    return rebuilt.in_table() if isinstance(rebuilt, Evaluable) else rebuilt
