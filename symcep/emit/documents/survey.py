"""A first reading of a record: the symbols that it shows, and its equations in their best form."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from sympy import Dummy, Expr, Function, Integral, Mul, Piecewise, Sum, Symbol, exp, ordered
from sympy.core.function import AppliedUndef

from symcep.emit.documents.abbreviations import with_degrees, with_weights
from symcep.emit.documents.algebra import size, without_namesakes
from symcep.emit.documents.roles import Roles
from symcep.emit.documents.special import PlusMinus
from symcep.emit.documents.tidy import tidy
from symcep.symbolic.algebra import substituted
from symcep.symbolic.display import exponential
from symcep.symbolic.factoring import factor_product
from symcep.symbolic.levels.case import B
from symcep.symbolic.levels.cases import design_facts
from symcep.symbolic.logform import collected
from symcep.symbolic.nodes import Bound, Mass, Special
from symcep.symbolic.record import Equation, ScalarRecord, Statement, Step, Topic, Variable
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord

# How the derivation names an observation, a mean and a sum of squares after the user's symbol.
_DERIVED = re.compile(r"(?:W_(.+))|(.+?)(?:bar|bar_i|_i|_j|_ij)")
_WORTH_CITING = 9
_LONGEST_MEAN = 16

OPENING = (Topic.STATISTIC, Topic.MARGINALS, Topic.BAYES_FACTOR, Topic.SHAPE)


def components(record: AnyRecord) -> tuple[Variable, ...]:
    return record.components if isinstance(record, VectorRecord) else (record.statistic,)


def statements(record: AnyRecord) -> list[Statement]:
    """Every line of the declaration, the parts of mixtures included."""
    found = [*record.data, *record.null.statements, *record.alternative.statements]
    for statement in found:
        found += statement.parts
    return found


def step_symbols(record: AnyRecord) -> Iterator[Symbol]:
    for step in record.steps:
        for part in (*step.terms, *(side for e in step.equations for side in (e.left, e.right))):
            yield from part.atoms(Symbol)


def step_names(record: AnyRecord) -> Iterator[str]:
    """The names of the symbols and functions in the steps, apart from the level's."""
    yield from (symbol.name for symbol in step_symbols(record) if symbol != record.level)
    for equation in (equation for step in record.steps for equation in step.equations):
        for side in (equation.left, equation.right):
            yield from (call.name for call in side.atoms(AppliedUndef))


def declared(record: AnyRecord) -> list[Symbol]:
    """The user's symbols that the document shows, one for each name."""
    parts = [part for s in statements(record) for part in (s.subject, *s.arguments)]
    stated = list(ordered(set().union(*(part.free_symbols for part in parts))))
    shown = {symbol.name for symbol in (*stated, *step_symbols(record))}
    effect = (
        [record.effect.variable.symbol]
        if isinstance(record, ScalarRecord) and record.effect
        else []
    )
    symbols = [
        *(component.symbol for component in components(record)),
        *(symbol for symbol in effect if symbol.name in shown),
        *(parameter.symbol for parameter in record.parameters),
        *stated,
    ]
    by_name: dict[str, Symbol] = {}
    for symbol in symbols:
        derived = symbol == Symbol(symbol.name) and _DERIVED.fullmatch(symbol.name)
        own = Symbol(derived[1] or derived[2], real=True) if derived else symbol
        by_name.setdefault(own.name, own)
    return list(by_name.values())


def degrees(record: AnyRecord) -> dict[Symbol, Expr]:
    """A symbol for the degrees of freedom of each chi-squared variable, if several are formulas."""
    laws = [e.right for step in record.steps for e in step.equations if e.relation == "~"]
    found = {factor_product(x.args[0]) for x in laws if x.name == "ChiSquared" and x.args[0].args}
    named = {Dummy(f"df{i}", positive=True): x for i, x in enumerate(ordered(found), 1)}
    return named if len(named) > 1 else {}


def roles_in(record: AnyRecord, constants: Sequence[Symbol]) -> Roles:
    parts = components(record)
    whole = [p.symbol for p in record.parameters if p.integer]
    whole += [v.symbol for v in parts if v.discrete]
    design = [*(p.symbol for p in record.parameters), *constants]
    t = record.statistic.symbol if isinstance(record, ScalarRecord) else None
    return Roles(
        frozenset(design), frozenset(whole), t, design_facts(record).with_variables(*parts)
    )


def tidied(step: Step, roles: Roles) -> Step:
    """The step with its equations tidied, and no more."""
    equations = (
        e if e.relation == "~" else replace(e, left=tidy(e.left, roles), right=tidy(e.right, roles))
        for e in step.equations
    )
    return replace(step, equations=tuple(equations))


def shortened(record: ScalarRecord, letters: dict[Symbol, Expr], roles: Roles) -> Iterator[Step]:
    """The steps with their equations tidied, citing what an earlier equation has named."""
    weights: dict[Expr, Expr] = {}
    known: dict[str, Expr] = {}
    for step in record.steps:
        equations = []
        step = _posterior(step, weights) if step.topic is Topic.POSTERIOR else step
        for equation in paired(step.equations):
            left, right = equation.left, without_namesakes(equation.right)
            if left == B(record.statistic.symbol) and _is_under_the_bar(right, left.args[0]):
                left, right = 1 / left, 1 / right
            if equation.relation == "=" and size(right) > _WORTH_CITING and step.topic in OPENING:
                # Printed forms are compared, as a symbol's assumptions vary from step to step.
                cited = known.setdefault(str(right), left)
                right = right if cited == left or not isinstance(cited, AppliedUndef) else cited
            if equation.relation != "~" and step.topic is not Topic.STATISTIC:
                left, right = (
                    with_degrees(with_weights(side, weights, roles), letters)
                    for side in (left, right)
                )
            if isinstance(left, AppliedUndef) and left.name.startswith("g_"):
                weights[left] = equation.right
            short = right if equation.relation == "~" else tidy(right, roles)
            if left == B(record.statistic.symbol) and not right.has(Integral, Sum, Piecewise):
                short = min([short, *_as_a_ratio(record, roles)], key=size)
            equations.append(replace(equation, left=tidy(left, roles), right=short))
        yield replace(step, equations=tuple(equations))


def _is_under_the_bar(formula: Expr, t: Symbol) -> bool:
    """Whether a long special function of the statistic divides the formula."""
    below = (base for base, power in formula.as_powers_dict().items() if power == -1)
    return any(isinstance(x, Special) and not isinstance(x, Mass) and x.has(t) for x in below)


def _as_a_ratio(record: ScalarRecord, roles: Roles) -> Iterator[Expr]:
    """B with each law's exponent kept as it is, which can be shorter than their difference."""
    logs = [law.log_density for law in record.laws]
    if not any(x.has(Bound, Piecewise) for x in logs):
        yield tidy(exponential(collected(logs[0] - logs[1])), roles)


def _posterior(step: Step, weights: dict[Expr, Expr]) -> Step:
    """A known law stands for its density, and a long density loses its constant."""
    density, *rest = step.equations
    theta, given = density.left.args
    laws = [
        Equation(Function("law")(theta, given), e.right, "~") for e in rest if e.relation == "~"
    ]
    if not laws and density.right.has(Integral, Sum):
        density = Equation(density.left, _kernel(density.right, theta), "∝")
    means = [e for e in rest if e.relation == "=" and size(e.right) < _LONGEST_MEAN]
    means = [e for e in means if not any(law.right.name == "Normal" for law in laws)]
    step = replace(
        step, equations=(*(laws or [density]), *(e for e in means if not e.right.is_Piecewise))
    )
    if all(weight.args[0].name == theta.name for weight in weights):
        return step
    # The letter is taken by the density of some other variable.
    calls = {call for part in (*step.terms, density.left) for call in part.atoms(AppliedUndef)}
    return substituted(step, {x: Function("g")(*x.args) for x in calls if x.name == "g_1"})


def _kernel(density: Expr, theta: Symbol) -> Expr:
    """The density without its constant factor, even if that stands in its one nonzero case."""
    kernel = density.as_independent(theta, as_Add=False)[1]
    if isinstance(kernel, Piecewise) and sum(value != 0 for value, _ in kernel.args) == 1:
        return Piecewise(*((value and _kernel(value, theta), case) for value, case in kernel.args))
    factors = (
        exp(x.exp.as_independent(theta, as_Add=True)[1]) if isinstance(x, exp) else x
        for x in Mul.make_args(kernel)
    )
    return Mul(*factors)


def paired(equations: Sequence[Equation]) -> list[Equation]:
    """The two ends of a level set as one equation, if they are a centre plus or minus one term."""
    found = list(equations)
    for low, high in permutations(equations, 2):
        name = getattr(low.left, "name", "")
        if name.endswith("_b^-") and high.left == Function(name[:-1] + "+")(*low.left.args):
            centre, spread = (high.right + low.right) / 2, (high.right - low.right) / 2
            if not (spread.is_Add or spread.could_extract_minus_sign()):
                both = Function(name[:-1] + "±")(*low.left.args)
                found[found.index(low)] = Equation(both, PlusMinus(centre, spread))
                found.remove(high)
    return found
