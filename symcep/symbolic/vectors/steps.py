"""The steps that tell the derivation of a vector model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sympy import Basic, Expr, Function, Ge, Integral, Max, Min, Mul, Product, S, Sum, Symbol, Tuple

from symcep.joint import JOINT_LAWS
from symcep.symbolic.algebra import substituted, symbols_of
from symcep.symbolic.display import exponential, readable
from symcep.symbolic.facts import Facts
from symcep.symbolic.levels.case import (
    FACTOR,
    LEVEL_CDF,
    PAIRING,
    PSI,
    PSI_INVERSE,
    PSI_SLOPE,
    A,
    R,
    equals,
)
from symcep.symbolic.marginals.marginal import Marginal
from symcep.symbolic.narrative import identities_of, one_of, uses_of
from symcep.symbolic.record import Equation, Statement, Status, Step, Topic
from symcep.symbolic.vectors.elimination import Removal
from symcep.symbolic.vectors.record import VectorRecord, layers_of

_GIVEN = Function("given")


def indices(record: VectorRecord) -> list[Symbol]:
    """A letter for each axis, which the model does not use."""
    taken = {symbol.name for symbol, _ in record.declared}
    letters = [x for x in ("j" if len(record.axes) == 1 else "") + "ijlmhuvw" if x not in taken]
    return [Symbol(x, integer=True) for x in dict.fromkeys(letters)][: len(record.axes)]


def limits(record: VectorRecord, axes: Sequence[int]) -> list[tuple[Symbol, int, Expr]]:
    """SymPy's limits for a sum or a product along some axes, the innermost first."""
    return [(indices(record)[axis], 1, record.axes[axis].length) for axis in reversed(axes)]


def product_form(record: VectorRecord, logarithm: Expr) -> Expr:
    """`exponential`, with a `Product` for each sum along axes."""
    layers = ((exponential(term), axes) for axes, term in layers_of(logarithm).items())
    return Mul(*(Product(x, *limits(record, axes)) if axes else x for x, axes in layers))


def whole(symbol: Symbol, record: VectorRecord) -> Symbol:
    """An array itself, as opposed to its elements; or a single number."""
    return Symbol(f"{symbol.name}^all") if record.shape(symbol) else symbol


def statistic_of(record: VectorRecord) -> Basic:
    """The whole statistic, for display."""
    symbols = [whole(component.symbol, record) for component in record.components]
    return Tuple(*symbols) if symbols[1:] else symbols[0]


def by_rows(said: Statement, record: VectorRecord) -> Statement:
    """A joint law of an array, in symbols for all the cells along its last axis."""
    if said.law not in JOINT_LAWS or not said.subject.is_Symbol:
        return said
    last, held = record.shape(said.subject)[-1], symbols_of(said.subject, *said.arguments)
    rows = {x: Symbol(f"{x.name}^row") for x in held if record.shape(x)[-1:] == (last,)}
    return substituted(said, rows)


def vector_steps(
    record: VectorRecord,
    sides: Sequence[tuple[Marginal, Sequence[Removal], Sequence[Equation]]],
    shape: Step | None,
    design: Facts,
) -> list[Step]:
    """Every step after those that find the statistic."""
    t = [whole(v.symbol, record) for v in record.components]
    given = _GIVEN(*(whole(x, record) for x in record.likelihood.parameters))
    law = Equation(Function("f")(*t, given), product_form(record, record.likelihood.log_density))
    text = "The joint law of the statistic, given the parameters."
    steps = [_step(Topic.STATISTIC, "declared law", text, (), law)]
    for index, (side, removals, changes) in enumerate(sides):
        text = "Under {0} change a variable, so that the inequality limits the new one alone."
        label = Symbol(f"H_{index}")
        steps += [_step(Topic.MARGINALS, "change of variable", text, (label,), x) for x in changes]
        steps += _marginal_steps(record, index, side, removals, design)
    text = "In the ratio {0}, the factors that the two marginals share cancel."
    ratio = Function("m_0")(*t) / Function("m_1")(*t)
    factor = Equation(Function("B")(*t), product_form(record, record.log_b01))
    steps.append(_step(Topic.BAYES_FACTOR, "cancellation", text, (ratio,), factor))
    if shape and record.section:
        fixed = f"Hold {{{len(shape.terms)}}} fixed, and let {{{len(shape.terms) + 1}}} vary."
        terms = (*shape.terms, record.section.outer.symbol, record.section.inner.statistic.symbol)
        alone = {Function(f)(terms[-1]): Function(f)(*t) for f in ("B", "B'")}
        equations = (replace(e, left=e.left.xreplace(alone)) for e in shape.equations)
        steps.append(
            replace(shape, text=f"{fixed} {shape.text}", terms=terms, equations=tuple(equations))
        )
    status = shape.status if shape else Status.PROVED
    later = [_law_of_b(record, t), *(_atoms if record.has_atoms else _pairing)(record.level)]
    steps += [replace(step, status=status) for step in later]
    steps += [_posterior_step(record, t)] if record.posterior else []
    return list(_with_totals(record, steps))


def _with_totals(record: VectorRecord, steps: Sequence[Step]) -> Iterator[Step]:
    """Each total is defined in the first step that shows it."""
    met: set[Symbol] = set()
    for step in steps:
        needed = record.totals_in(Tuple(*(equation.right for equation in step.equations)))
        new = [(total, node) for total, node in needed if total not in met]
        met |= {total for total, _ in new}
        sums = (Equation(x, Sum(readable(s.term), *limits(record, s.axes))) for x, s in new)
        yield replace(step, equations=(*step.equations, *sums))


def _step(topic: Topic, rule: str, text: str, terms: tuple[Expr, ...], *shown: Equation) -> Step:
    return Step(topic, rule, text, terms, shown, status=Status.PROVED)


def _marginal_steps(
    record: VectorRecord, index: int, side: Marginal, removals: Sequence[Removal], design: Facts
) -> list[Step]:
    label, steps = Symbol(f"H_{index}"), []
    first, *later = record.components

    def kernel_step(name: str, symbols: Sequence[Symbol]) -> Step:
        places = ", ".join(f"{{{i}}}" for i in range(1, len(symbols) + 1))
        text = f"Under {{0}} the joint density is {one_of(name)} kernel in {places}"
        text += ", which integrate out." if symbols[1:] else ", which integrates out."
        return _step(Topic.MARGINALS, f"{name} kernel", text, (label, *symbols))

    for name, symbols in dict.fromkeys((x.kernel, x.symbols) for x in removals):
        steps.append(kernel_step(name, symbols))
    uses = uses_of(side.reduced)
    for name, x in dict.fromkeys((use.kernel.name, use.over.symbol) for use in uses):
        own = [
            replace(use, after=replace(use.after, variables=(*later, *use.after.variables)))
            for use in uses
            if (use.kernel.name, use.over.symbol) == (name, x)
        ]
        # Totals and fixed sums tie the components together, so they cannot be chosen freely.
        claims = () if record.sums or record.axes else identities_of(own, first, design)
        steps.append(replace(kernel_step(name, [x]), identities=claims))
    left = tuple(dict.fromkeys(v.symbol for term in side.reduced for v in term.variables))
    if left:
        listing = " and ".join(f"{{{i + 1}}}" for i in range(len(left)))
        text = f"Under {{0}} no kernel fits in {listing}, which is left to quadrature."
        steps.append(_step(Topic.MARGINALS, "remaining integral", text, (label, *left)))
    elif not steps:
        text = "Under {0} nothing is left to integrate."
        steps.append(_step(Topic.MARGINALS, "substitution", text, (label,)))
    name = Function(f"m_{index}")(*(whole(v.symbol, record) for v in record.components))
    density = Equation(name, product_form(record, record.log_marginals[index]))
    return [*steps[:-1], replace(steps[-1], equations=(density,))]


def _law_of_b(record: VectorRecord, t: list[Symbol]) -> Step:
    b, section = record.level, record.section
    below = Function("B")(*t) <= b
    if record.discrete:
        text = (
            "F0 and F1 add up m0 and m1 over the outcomes with {0}. Outcomes that share a value of"
            " B form one atom, whose two probabilities are in that ratio. Where the outcomes are"
            " too many to list, bounds on F0 and F1 take their place."
        )
        masses = [Function(f"P_{i}")(equals(FACTOR, b)) for i in (0, 1)]
        ratio = Equation(masses[0], b * masses[1])
        return _step(Topic.LAW_OF_B, "atoms of B", text, (below,), ratio)
    if section is None:
        text = (
            "F0 and F1 are the probabilities of {0}. They are bounded by simulating the declared"
            " laws, and any bounds keep both reported errors exact."
        )
        return _step(Topic.LAW_OF_B, "bounds", text, (below,))
    outer, inner = section.outer, section.inner.statistic.symbol
    total, equations = Sum if outer.discrete else Integral, []
    for i, density in enumerate(section.log_densities):
        own, chance = Function(f"m_{i}")(outer.symbol), Function(f"P_{i}")
        mass = chance(b >= FACTOR, _GIVEN(outer.symbol))
        equations += [
            Equation(LEVEL_CDF[i](b), total(own * mass, (outer.symbol, outer.lower, outer.upper))),
            Equation(own, exponential(density)),
        ]
    text = (
        "Given {0}, the set {1} is made of intervals of {2}, whose probability follows from the"
        " conditional law of {2}. F0 and F1 average that over the law of {0}."
    )
    terms = (outer.symbol, below, inner)
    return _step(Topic.LAW_OF_B, "nested level sets", text, terms, *equations)


def _atoms(b: Symbol) -> list[Step]:
    u, limit, one = Symbol("U"), Symbol("u^*"), S.One
    pairing = (
        "Atoms cannot be paired one to one, so pair their probabilities instead: condition on {0},"
        " with each atom spread evenly over the jump that it makes. The conditional error"
        " probabilities do not depend on where in the jump {0} falls, so nothing is randomised."
    )
    critical = (
        "An atom decides only if all of its jump lies below {0}. So {1} is the largest value {3} of"
        " B that meets the first inequality below, and {2} is the smallest value {4} that meets the"
        " second."
    )
    smaller, most = (
        Min(LEVEL_CDF[1](x), 1 - LEVEL_CDF[0](x), evaluate=False) for x in (FACTOR, one)
    )
    return [
        _step(Topic.PAIRING, "pairing of atoms", pairing, (u,), Equation(u, smaller)),
        _step(
            Topic.CRITICAL,
            "whole atoms decide",
            critical,
            (limit, R, A, b <= 1, b > 1),
            Equation(limit, most),
            Equation(LEVEL_CDF[1](b), limit, "<="),
            Equation(Function("P_0")(Ge(FACTOR, b)), limit, "<="),
        ),
    ]


def _pairing(b: Symbol) -> list[Step]:
    densities = Function("f_0^*"), Function("f_1^*")
    text = f"{PAIRING} The test conditions on {{2}}. Here {{3}} and {{4}} are the densities of B."
    critical = "The test rejects below {0} and accepts above {1}, which are partners."
    return [
        _step(
            Topic.PAIRING,
            "pairing",
            text,
            (b, PSI(b), Symbol("S"), *(f(b) for f in densities)),
            Equation(LEVEL_CDF[0](PSI(b)), 1 - LEVEL_CDF[1](b)),
            Equation(PSI_SLOPE(b), -densities[1](b) / densities[0](PSI(b))),
            Equation(Symbol("S"), Min(FACTOR, PSI_INVERSE(FACTOR), evaluate=False)),
        ),
        _step(
            Topic.CRITICAL,
            "critical values",
            critical,
            (R, A),
            Equation(R, Min(1, PSI_INVERSE(1), evaluate=False)),
            Equation(A, Max(1, PSI(1), evaluate=False)),
        ),
    ]


def _posterior_step(record: VectorRecord, t: list[Symbol]) -> Step:
    assert record.posterior is not None
    said = [by_rows(statement, record) for statement in record.posterior.statements]
    text = "By Bayes' theorem, the posterior under {0} is the likelihood times the prior, over m1."
    equations = [Equation(s.subject, Function(s.law)(*s.arguments), "~") for s in said if s.law]
    cuts = [s.subject for s in said if not s.law]
    if not equations:
        thetas = (whole(v.symbol, record) for v in record.posterior.variables)
        density = product_form(record, record.posterior.log_density)
        equations = [Equation(Function("g_1")(*thetas, _GIVEN(*t)), density)]
    else:
        listing = " and ".join(f"{{{i + 1}}}" for i in range(len(cuts)))
        text += " It is a product of known laws, each given any parameters that it holds"
        text += f", truncated to {listing}." if cuts else "."
    return _step(Topic.POSTERIOR, "Bayes' theorem", text, (Symbol("H_1"), *cuts), *equations)
