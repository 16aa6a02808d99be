"""A hypothesis as branches, in each of which every parameter has one law or one value."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from math import prod

from sympy import Expr, Max, Min, S, Symbol, oo

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds, substituted
from symcep.symbolic.declaration.domain import DesignDomain, needs_of
from symcep.symbolic.declaration.laws import MOST_BRANCHES, Density
from symcep.symbolic.declaration.limits import is_degenerate, law_at, point_of
from symcep.symbolic.declaration.problem import (
    Choice,
    Data,
    Fixed,
    Hierarchy,
    Truncation,
    in_ancestral_order,
)
from symcep.symbolic.facts import Facts, separate_limits
from symcep.symbolic.integration.pieces import pieces, regions
from symcep.symbolic.integration.terms import Term, limit_from
from symcep.symbolic.logform import log_of
from symcep.symbolic.record import Variable

Pick = tuple[Expr, Density | Fixed | Truncation]


@dataclass(frozen=True)
class Branch:
    """One option from each item of a hypothesis, with the fixed values put in everywhere.

    Attributes:
        path: Which option each item took.
        laws: The priors and then the data's laws, each after those that it depends on.
        boxes: For each of `laws`, a range that holds its support and no other random variable.
    """

    path: tuple[int, ...]
    picks: tuple[Pick, ...]
    data: Data
    laws: tuple[Density, ...]
    boxes: tuple[Variable, ...]

    @property
    def priors(self) -> tuple[Density, ...]:
        return self.laws[: len(self.laws) - len(self.data.laws)]

    @property
    def cuts(self) -> dict[int, Truncation]:
        """The inequalities, by their place among `picks`."""
        return {i: item for i, (_, item) in enumerate(self.picks) if isinstance(item, Truncation)}

    def box(self, symbol: Symbol) -> Variable:
        return next(box for box in self.boxes if box.symbol == symbol)

    def region(self, law: Density, facts: Facts) -> Facts:
        """What is known of the variables that come before a law."""
        before = self.laws[: self.laws.index(law)]
        constraints = [c for other in before for c in coupling(other, self.box(other.symbol))]
        term = Term((), self.boxes[: len(before)], tuple(constraints))
        known = {*facts.order, *(other.symbol for other in before)}
        for cut in self.cuts.values():
            if cut.condition.free_symbols <= known:
                cases = regions(cut.condition, term.facts(facts))
                term *= Term(constraints=cases[0] if len(cases) == 1 else ())
        return (term.pruned(facts) or term).facts(facts)


def branches(side: Hierarchy, domain: DesignDomain) -> list[Branch]:
    """Every combination of the hypothesis's options. What their laws need goes into the domain."""
    options = [_options(item) for item in side.items]
    if prod(map(len, options)) > MOST_BRANCHES:
        raise ModelError(f"the mixtures and finite priors have over {MOST_BRANCHES} combinations")
    found = []
    for path in product(*(range(len(listed)) for listed in options)):
        picks = tuple(listed[i] for listed, i in zip(options, path, strict=True))
        fixed = _fixed_values(picks, side.data)
        data = Data(
            side.data.statistic,
            side.data.expression.xreplace(fixed),
            tuple(law_at(law, fixed) for law in side.data.laws if law.symbol not in fixed),
        )
        picks = tuple((weight.xreplace(fixed), _at(item, fixed)) for weight, item in picks)
        priors = {item.symbol: item for _, item in picks if isinstance(item, Density)}
        order = in_ancestral_order({x: law.parents for x, law in priors.items()}, "priors")
        branch = Branch(path, picks, replace(data, laws=()), (), ())
        for law in (*(priors[symbol] for symbol in order), *data.laws):
            branch = _with_law(branch, law, law in data.laws, domain)
        for weight, _ in picks:
            domain.require_on(
                weight, domain.facts.with_variables(*branch.boxes), Symbol("a mixture")
            )
        found.append(branch)
    return found


def _fixed_values(picks: tuple[Pick, ...], data: Data) -> dict[Symbol, Expr]:
    """The values that a branch sets, and those of the laws that they shrink to a point."""
    fixed = {item.symbol: item.value for _, item in picks if isinstance(item, Fixed)}
    priors = [item for _, item in picks if isinstance(item, Density)]
    for law in (*reversed(priors), *data.laws):
        for _ in fixed:
            fixed = {symbol: value.xreplace(fixed) for symbol, value in fixed.items()}
        point = None if law.parents.isdisjoint(fixed) else point_of(law.at(fixed))
        # The statistic must keep one law, even if that is a point.
        others = (x.symbol for x in data.laws if x != law and x.symbol not in fixed)
        if point is not None and holds(data.expression, *others):
            fixed[law.symbol] = point
    return fixed


def _at(
    item: Density | Fixed | Truncation, values: dict[Symbol, Expr]
) -> Density | Fixed | Truncation:
    if isinstance(item, Truncation):
        return substituted(item, values)
    if isinstance(item, Fixed) or item.symbol in values:
        return Fixed(item.symbol, values[item.symbol])
    return law_at(item, values)


def _options(item: Choice | Truncation) -> list[Pick]:
    if isinstance(item, Truncation):
        return [(S.One, item)]
    found: list[Pick] = []
    for weight, option in item.options:
        if isinstance(option, Density) and option.points:
            found += [(weight * p, Fixed(option.symbol, v)) for v, p in option.points if p != 0]
        else:
            found.append((weight, option))
    return found


def _with_law(branch: Branch, law: Density, of_data: bool, domain: DesignDomain) -> Branch:
    def adding(new: Density, box: Variable) -> Branch:
        data = replace(branch.data, laws=(*branch.data.laws, new)) if of_data else branch.data
        picks = tuple((w, new if item == law else item) for w, item in branch.picks)
        return Branch(branch.path, picks, data, (*branch.laws, new), (*branch.boxes, box))

    listed, span = [value for value, _ in law.points], law.variable.upper - law.variable.lower
    if listed and not (all(value.is_Integer for value in listed) and span < len(listed)):
        raise ModelError(
            f"the values of {law.symbol} in `data` must be consecutive whole numbers; number them "
            "0, 1, 2, ..."
        )
    region = adding(law, law.variable).region(law, domain.facts)
    narrowed = _with_requirements(law, region, domain)
    region = domain.within(region)
    random = [box.symbol for box in branch.boxes]
    v = narrowed.variable
    lower = (
        (S.Zero if region.is_nonnegative(v.lower) else -oo) if holds(v.lower, *random) else v.lower
    )
    return adding(
        narrowed, replace(v, lower=lower, upper=oo if holds(v.upper, *random) else v.upper)
    )


def _with_requirements(law: Density, region: Facts, domain: DesignDomain) -> Density:
    """Record what the law needs, and narrow its support to where its formula is defined."""
    v = law.variable
    if law.statement.law == "Posterior" and not law.parents <= set(domain.facts.order):
        raise ModelError(
            f"the Posterior of {v.symbol} holds another uncertain parameter, of which the earlier "
            "data would tell too; fix that parameter, or average over it in the laws themselves"
        )
    for need in law.needs:
        domain.require(need, strict=False, about=v.symbol)
    if not (v.lower.is_infinite or v.upper.is_infinite):
        domain.require_on(v.upper - v.lower, region, v.symbol)
    for piece in pieces(law.formula, v.symbol, domain.within(region).with_variables(v)):
        (formula,) = piece.factors
        if is_degenerate(formula):
            raise ModelError(
                f"the law of {v.symbol} degenerates under one of the hypotheses, as a "
                "continuous law does at a scale of 0; fix the parameter inside its range"
            )
        for need, for_real in needs_of(formula):
            facts = piece.facts(domain.within(region).with_variables(v))
            narrows = for_real and holds(need, v.symbol) and not facts.is_nonnegative(need)
            whole = need - 1 if v.discrete and facts.is_integer(need) else need
            if v.discrete and for_real and holds(need, v.symbol) and whole != need:
                narrows = not facts.is_nonnegative(whole)
            limit = limit_from(facts.essential(whole), v, facts) if narrows else None
            if limit and not piece.constraints and not piece.variables:
                side, end = limit
                old = v.lower if side > 0 else v.upper
                if not old.is_infinite and not facts.is_nonnegative(side * (end - old)):
                    end = (Max if side > 0 else Min)(old, end)
                v = replace(v, lower=end) if side > 0 else replace(v, upper=end)
            else:
                domain.require_on(need, facts, v.symbol)
    return replace(law, variable=v)


def coupling(law: Density, box: Variable) -> tuple[Expr, ...]:
    """The constraints that cut a box down to the law's support."""
    v = law.variable
    return tuple(
        side * (v.symbol - part)
        for side, end, outer in ((1, v.lower, box.lower), (-1, v.upper, box.upper))
        if end != outer
        for part in separate_limits(end, side)
    )


def law_terms(law: Density, box: Variable, outside: Facts) -> list[Term]:
    """One law as terms, with its own variable first."""
    frame = Term((), (box,), coupling(law, box))
    terms = []
    for piece in pieces(law.formula, law.symbol, frame.facts(outside)):
        term = frame * piece
        terms.append(replace(term, factors=(log_of(piece.factors[0], term.facts(outside)),)))
    return terms
