"""The steps that tell how the marginals and the Bayes factor were found.

A kernel is used only once its conditions are proved, and the other steps here are algebra or
definitions. So all are proved, except a mass of 1 that was found numerically.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sympy import Add, Expr, Function, Gt, Integral, Sum, Symbol, expand

from symcep.symbolic.algebra import holds
from symcep.symbolic.display import exponential
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.polish import polished
from symcep.symbolic.integration.terms import COMMON_SCALE, Term, Use
from symcep.symbolic.integration.textbook import ClosedForm, closed_form
from symcep.symbolic.landmarks import landmarks
from symcep.symbolic.logform import collected, split
from symcep.symbolic.marginals.marginal import Marginal
from symcep.symbolic.marginals.masses import Doubt
from symcep.symbolic.nodes import Bound, LogDiffExp, LogIntegral, LogSum
from symcep.symbolic.record import (
    EffectFormulas,
    Equation,
    Identity,
    LawFormulas,
    Status,
    Step,
    Topic,
    Variable,
)

_GIVEN = Function("given")


def _named(name: str, t: Symbol, given: Sequence[Symbol] = ()) -> Expr:
    return Function(name)(t, _GIVEN(*given)) if given else Function(name)(t)


def one_of(name: str) -> str:
    """A law's name with its indefinite article."""
    return f"{'an' if name[0] in 'aeio' else 'a'} {name}"


def statistic_steps(
    unproved: Sequence[Doubt], t: Symbol, effect: EffectFormulas | None
) -> list[Step]:
    """That the declared laws are laws, and the statistic's own before any prior."""
    steps = [mass_step(unproved)]
    if effect and not effect.law.log_density.has(Bound):
        theta = effect.variable.symbol
        equation = Equation(_named("f", t, (theta,)), exponential(effect.law.log_density))
        text = "The law of {0} given {1}."
        steps.append(
            Step(
                Topic.STATISTIC, "declared law", text, (t, theta), (equation,), status=Status.PROVED
            )
        )
    return steps


def mass_step(unproved: Sequence[Doubt]) -> Step:
    if not unproved:
        text = "Each declared density is a known kernel with the right constant, so it has mass 1."
        return Step(Topic.STATISTIC, "unit mass", text, status=Status.PROVED)
    symbols = tuple(dict.fromkeys(doubt.symbol for doubt in unproved))
    listing = ", ".join(f"{{{i}}}" for i in range(len(symbols)))
    text = f"Each declared density has mass 1. For {listing} this was found numerically."
    return Step(Topic.STATISTIC, "unit mass", text, symbols, status=Status.CHECKED)


def uses_of(terms: Sequence[Term]) -> list[Use]:
    return list(dict.fromkeys(use for term in terms for use in term.uses))


def identities_of(uses: Sequence[Use], statistic: Variable, design: Facts) -> tuple[Identity, ...]:
    found = []
    for use in uses:
        if not use.after.constraints:
            over, free = use.over, (statistic, *use.after.variables)
            marks = landmarks([use.weight], over, design.with_variables(*free, over))
            node = LogSum if over.discrete else LogIntegral
            left = node(use.weight, over.symbol, over.lower, over.upper, marks)
            held: tuple[Variable, ...] = ()
            for v in reversed(free):
                limits = (limit for later in held for limit in (later.lower, later.upper))
                if any(holds(formula, v.symbol) for formula in (left, use.result, *limits)):
                    held = (v, *held)
            found.append(Identity(left, use.result, held))
    return tuple(found)


def _conditions(positives: Iterable[Expr], design: Facts) -> tuple[Expr, ...]:
    """What the rules need of the design, beyond the signs of its symbols."""
    all_needs = (expand(c).as_content_primitive()[1] if c.is_polynomial() else c for c in positives)
    needed = (c for c in all_needs if not c.is_positive and c.free_symbols <= set(design.order))
    return tuple(dict.fromkeys(Gt(c, 0, evaluate=False) for c in needed))


def marginal_steps(
    index: int, m: Marginal, law: LawFormulas, statistic: Variable, design: Facts
) -> list[Step]:
    """From the joint density to m0 or m1."""
    steps = _kernel_steps(index, m, law, statistic, design)
    if closed := closed_form(law.log_density, design, statistic):
        equation = Equation(_named(f"m_{index}", statistic.symbol), exponential(closed.logarithm))
        steps.append(
            Step(
                Topic.MARGINALS,
                ", ".join(used.name for used in closed.formulas),
                _sentences([closed]),
                equations=(equation,),
                conditions=_conditions(closed.conditions, design),
                status=Status.PROVED,
                identities=_claims([closed]),
            )
        )
    return steps


def _sentences(found: Iterable[ClosedForm]) -> str:
    return " ".join(dict.fromkeys(used.text for closed in found for used in closed.formulas))


def _claims(found: Iterable[ClosedForm | None]) -> tuple[Identity, ...]:
    return tuple(closed.identity for closed in found if closed and closed.identity)


def _kernel_steps(
    index: int, m: Marginal, law: LawFormulas, statistic: Variable, design: Facts
) -> list[Step]:
    t, name, label = statistic.symbol, f"m_{index}", Symbol(f"H_{index}")
    facts = design.with_variables(statistic)
    steps = []
    if m.mixed:
        text = "A Student or Cauchy prior is a normal one whose variance has an inverse-gamma law."
        steps.append(Step(Topic.MARGINALS, "scale mixture", text, status=Status.PROVED))
    groups: dict[tuple[str, str], list[Use]] = {}
    for use in uses_of(m.reduced):
        groups.setdefault((use.over.symbol.name, use.kernel.name), []).append(use)
    for place, ((_, kernel), uses) in enumerate(groups.items(), 1):
        midway = len(m.reduced) == 1 and place < len(groups)
        verb = "sums" if uses[0].over.discrete else "integrates"
        text = (
            f"Under {{0}} the joint density is {one_of(kernel)} kernel in {{1}}, which {verb} out."
        )
        if kernel.startswith(COMMON_SCALE):
            text += " From here on, the other positive variable is measured in units of {1}."
        steps.append(
            Step(
                Topic.MARGINALS,
                f"{kernel} kernel",
                text,
                (label, uses[0].over.symbol),
                _so_far(uses[0], name, t, facts) if midway else (),
                conditions=_conditions((c for use in uses for c in use.kernel.conditions), design),
                status=Status.PROVED,
                identities=identities_of(uses, statistic, design),
            )
        )
    equations: tuple[Equation, ...] = (Equation(_named(name, t), exponential(law.log_density)),)
    remaining = (v.symbol for term in m.reduced for v in term.variables)
    # Each part of a range may assume something else of one variable.
    left = tuple({symbol.name: symbol for symbol in remaining}.values())
    if not left:
        if steps:
            return [*steps[:-1], replace(steps[-1], equations=equations)]
        text = "Under {0} nothing is left to integrate."
        return [
            Step(Topic.MARGINALS, "substitution", text, (label,), equations, status=Status.PROVED)
        ]
    first, *others = m.reduced
    priors = [f for f in first.factors if holds(f, *left) and not holds(f, t)]
    alone = not (others or first.constraints or left[1:] or _has_series_index(first, t))
    if alone and priors and set(priors) <= set(m.joint[0].factors):
        equations = _as_mixture(first, name, t, facts)
    listing = " and ".join(f"{{{i + 1}}}" for i in range(len(left)))
    kinds = {"sum" if v.discrete else "integral" for term in m.reduced for v in term.variables}
    kind = " and ".join(sorted(kinds))
    remains = one_of(kind) if len(left) == 1 else " and ".join(f"{k}s" for k in sorted(kinds))
    text = f"Under {{0}} no kernel fits in {listing}, which leaves {remains}."
    return [
        *steps,
        Step(
            Topic.MARGINALS,
            f"remaining {kind}",
            text,
            (label, *left),
            equations,
            status=Status.PROVED,
        ),
    ]


def _has_series_index(term: Term, t: Symbol) -> bool:
    """The index of a series in a density has no law of its own, so nothing is given it."""
    apart = [factor for factor in term.factors if not holds(factor, t)]
    return any(v.discrete and not any(holds(f, v.symbol) for f in apart) for v in term.variables)


def _so_far(use: Use, name: str, t: Symbol, facts: Facts) -> tuple[Equation, ...]:
    """The statistic's density given the variables that a kernel has left."""
    given = [v.symbol for v in use.after.variables if holds(use.result, v.symbol)]
    if use.after.constraints or not given or not holds(use.result, t):
        return ()
    if _has_series_index(use.after, t):
        return ()
    result = polished(use.result, (t,), use.after.facts(facts))
    return (Equation(_named(name, t, given), exponential(result)),)


def _as_mixture(term: Term, name: str, t: Symbol, facts: Facts) -> tuple[Equation, ...]:
    (v,) = term.variables
    given = polished(
        collected(Add(*(f for f in term.factors if holds(f, t)))), (t,), term.facts(facts)
    )
    mixing = collected(Add(*(f for f in term.factors if not holds(f, t))))
    conditional, weight = _named(name, t, (v.symbol,)), Function(f"g_{name[-1]}")(v.symbol)
    total = (Sum if v.discrete else Integral)(conditional * weight, (v.symbol, v.lower, v.upper))
    return (
        Equation(_named(name, t), total),
        Equation(conditional, exponential(given)),
        Equation(weight, exponential(mixing)),
    )


def tail_step(
    laws: Sequence[LawFormulas], tails: Sequence[Term], statistic: Variable, design: Facts
) -> Step:
    """The distribution functions G0 and G1. `tails` holds the terms of both tails of both laws."""
    t = statistic.symbol
    valid = replace(statistic, upper=statistic.upper - int(statistic.discrete))
    lower, upper = (
        [closed_form(tail, design, valid) for tail in side]
        for side in zip(*((law.log_cdf, law.log_sf) for law in laws), strict=True)
    )
    equations, shown = [], []
    for index, (law, closed, other) in enumerate(zip(laws, lower, upper, strict=True)):
        log_cdf = closed.logarithm if closed else law.log_cdf
        log_sf = other.logarithm if other else law.log_sf
        if log_cdf.has(Bound) and not log_sf.has(Bound):
            log_cdf, closed = LogDiffExp(0, log_sf), other
        cdf = exponential(log_cdf)
        over = [node for node in split(log_cdf)[0] if isinstance(node, LogIntegral)]
        if len(over) == 1 and over[0].upper == t:
            node = over[0]
            density = _named(f"m_{index}", node.variable)
            cdf = (Sum if node.discrete else Integral)(density, (node.variable, node.lower, t))
        elif closed:
            shown.append(closed)
        equations.append(Equation(_named(f"G_{index}", t), cdf))
    text = (
        "The distribution functions of {0} follow from the same kernels over part of their range. "
        "Each upper tail is derived in the same way, and never by subtraction."
    )
    if shown:
        names = dict.fromkeys(used.name for closed in shown for used in closed.formulas)
        text += f" Other rules used here: {'; '.join(names)}."
    return Step(
        Topic.MARGINALS,
        "incomplete kernels",
        text,
        (t,),
        tuple(equations),
        status=Status.PROVED,
        identities=identities_of(uses_of(tails), valid, design) + _claims(lower + upper),
    )


def factor_step(log_b01: Expr, statistic: Variable, design: Facts) -> Step:
    """The Bayes factor."""
    t, closed = statistic.symbol, closed_form(log_b01, design, statistic)
    log_b01 = closed.logarithm if closed else log_b01
    b = _named("B", t)
    logs, _ = split(log_b01)
    below = [
        n for n, times in logs.items() if isinstance(n, LogIntegral) and times == -1 and holds(n, t)
    ]
    equation = (
        Equation(1 / b, exponential(-log_b01)) if below else Equation(b, exponential(log_b01))
    )
    ratio = _named("m_0", t) / _named("m_1", t)
    text = "In the ratio {0}, the factors that the two marginals share cancel."
    return Step(
        Topic.BAYES_FACTOR,
        "cancellation",
        text,
        (ratio,),
        (equation,),
        status=Status.PROVED,
        identities=_claims([closed]),
    )
