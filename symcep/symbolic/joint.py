"""The joint density of the statistic and every variable behind it, under one hypothesis."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

from sympy import Add, Expr, Max, Min, Piecewise, Pow, S, Symbol, oo

from symcep.errors import ModelError
from symcep.symbolic.algebra import factored, holds, solutions
from symcep.symbolic.cells import log_total
from symcep.symbolic.domain import Domain, needs_of, sharpened
from symcep.symbolic.facts import Facts, separate_limits
from symcep.symbolic.laws import Density, substituted
from symcep.symbolic.logform import expanded, log_of
from symcep.symbolic.pieces import pieces, regions
from symcep.symbolic.problem import Choice, Cut, Data, Fixed, Side, in_ancestral_order
from symcep.symbolic.record import Draw, Recipe, Variable
from symcep.symbolic.terms import Term, bound, limit_from, reduced, tightened

_MOST_BRANCHES = 128

Pick = tuple[Expr, Density | Fixed | Cut]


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

    def box(self, symbol: Symbol) -> Variable:
        return next(box for box in self.boxes if box.symbol == symbol)

    def region(self, law: Density, facts: Facts) -> Facts:
        """What is known of the variables that come before a law."""
        before = self.laws[: self.laws.index(law)]
        constraints = [c for other in before for c in _coupling(other, self.box(other.symbol))]
        term = Term((), self.boxes[: len(before)], tuple(constraints))
        known = {*facts.order, *(other.symbol for other in before)}
        for _, cut in self.picks:
            if isinstance(cut, Cut) and cut.condition.free_symbols <= known:
                cases = regions(cut.condition, term.facts(facts))
                term *= Term(constraints=cases[0] if len(cases) == 1 else ())
        return (term.pruned(facts) or term).facts(facts)


def branches(side: Side, domain: Domain) -> list[Branch]:
    """Every combination of the hypothesis's options. What their laws need goes into the domain."""
    options = [_options(item) for item in side.items]
    paths = list(product(*(range(len(listed)) for listed in options)))
    if len(paths) > _MOST_BRANCHES:
        raise ModelError(f"the mixtures and finite priors have over {_MOST_BRANCHES} combinations")
    found = []
    for path in paths:
        picks = tuple(listed[i] for listed, i in zip(options, path, strict=True))
        fixed = {item.symbol: item.value for _, item in picks if isinstance(item, Fixed)}
        for _ in fixed:
            fixed = {symbol: value.xreplace(fixed) for symbol, value in fixed.items()}
        data = substituted(side.data, fixed)
        picks = tuple(
            (w.xreplace(fixed), Fixed(x.symbol, fixed[x.symbol]))
            if isinstance(x, Fixed)
            else substituted((w, x), fixed)
            for w, x in picks
        )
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


def _options(item: Choice | Cut) -> list[Pick]:
    if isinstance(item, Cut):
        return [(S.One, item)]
    found: list[Pick] = []
    for weight, option in item.options:
        if isinstance(option, Density) and option.points:
            found += [(weight * p, Fixed(option.symbol, v)) for v, p in option.points if p != 0]
        else:
            found.append((weight, option))
    return found


def _with_law(branch: Branch, law: Density, of_data: bool, domain: Domain) -> Branch:
    def adding(new: Density, box: Variable) -> Branch:
        data = replace(branch.data, laws=(*branch.data.laws, new)) if of_data else branch.data
        picks = tuple((w, new if item == law else item) for w, item in branch.picks)
        return Branch(branch.path, picks, data, (*branch.laws, new), (*branch.boxes, box))

    region = adding(law, law.variable).region(law, domain.facts)
    surveyed = _surveyed(law, region, domain)
    region = domain.within(region)
    random = [box.symbol for box in branch.boxes]
    v = surveyed.variable
    lower = (
        (S.Zero if region.is_nonnegative(v.lower) else -oo) if holds(v.lower, *random) else v.lower
    )
    return adding(
        surveyed, replace(v, lower=lower, upper=oo if holds(v.upper, *random) else v.upper)
    )


def _surveyed(law: Density, region: Facts, domain: Domain) -> Density:
    """Record what the law needs, and narrow its support to where its formula is defined."""
    v = law.variable
    if not (v.lower.is_infinite or v.upper.is_infinite):
        domain.require_on(v.upper - v.lower, region, v.symbol)
    for piece in pieces(law.formula, v.symbol, domain.within(region).with_variables(v)):
        (formula,) = piece.factors
        bases = (formula, *(power.base for power in formula.atoms(Pow)))
        if formula.has(S.NaN, S.ComplexInfinity) or 0 in bases:
            raise ModelError(f"the law of {v.symbol} degenerates under one of the hypotheses")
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


def _coupling(law: Density, box: Variable) -> tuple[Expr, ...]:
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
    frame = Term((), (box,), _coupling(law, box))
    terms = []
    for piece in pieces(law.formula, law.symbol, frame.facts(outside)):
        term = frame * piece
        terms.append(replace(term, factors=(log_of(piece.factors[0], term.facts(outside)),)))
    return terms


def _times(terms: list[Term], others: list[Term], facts: Facts) -> list[Term]:
    return [kept for a, b in product(terms, others) if (kept := (a * b).pruned(facts))]


class Prior:
    """The joint prior of a hypothesis, with each truncation renormalised."""

    def __init__(self, found: list[Branch], facts: Facts) -> None:
        self.branches, self.facts = found, facts
        self._normalisers: dict[tuple[int, tuple[int, ...]], Expr] = {}

    def terms(self, branch: Branch, count: int | None = None) -> list[Term]:
        """The product of the branch's first `count` items."""
        picks = branch.picks[:count]
        own = [item for _, item in picks if isinstance(item, Density)]
        outside = self._outside(branch, own)
        terms = [Term()]
        for law in branch.priors:
            if law in own:
                region = branch.region(law, self.facts)
                terms = _times(terms, law_terms(law, branch.box(law.symbol), region), outside)
        inside = outside.with_variables(*(branch.box(law.symbol) for law in own))
        constant = Add(*(log_of(weight, inside) for weight, _ in picks))
        for i, (_, cut) in enumerate(picks):
            if isinstance(cut, Cut):
                cases = [Term(constraints=case) for case in regions(cut.condition, inside)]
                terms = _times(terms, cases, outside)
                constant -= self.normaliser(branch, i) if i + 1 != count else 0
        if constant.free_symbols <= set(self.facts.order) and own:
            return [replace(t, factors=(*t.factors[:-1], t.factors[-1] + constant)) for t in terms]
        return [replace(term, factors=(*term.factors, constant)) for term in terms]

    def _outside(self, branch: Branch, own: list[Density]) -> Facts:
        later = (branch.box(law.symbol) for law in branch.priors if law not in own)
        return self.facts.with_variables(*later)

    def normaliser(self, branch: Branch, index: int) -> Expr:
        """The log probability of the inequality at `index`, given the items that follow it."""
        key = (index, branch.path[index:])
        if key not in self._normalisers:
            own = [item for _, item in branch.picks[:index] if isinstance(item, Density)]
            outside = self._outside(branch, own)
            rivals = (other for other in self.branches if other.path[index:] == key[1])
            terms = sharp_terms([t for b in rivals for t in self.terms(b, index + 1)], outside)
            total = log_total(bound(reduced(terms, outside), outside), outside)
            if total is S.NegativeInfinity:
                condition = branch.picks[index][1]
                assert isinstance(condition, Cut)
                raise ModelError(f"the prior gives no mass to {condition.condition}")
            self._normalisers[key] = total
        return self._normalisers[key]

    def recipe(self, branch: Branch) -> Recipe:
        """How to simulate a branch. An inequality that is given later items stays with its law."""
        draws, keep = {}, []
        for law in branch.laws:
            region, box = branch.region(law, self.facts), law.variable
            terms = [replace(t, variables=t.variables[1:]) for t in law_terms(law, box, region)]
            inside = region.with_variables(box)
            draws[law.symbol] = Draw(box, log_total(bound(terms, inside), inside))
        weight = S.One
        for i, (share, item) in enumerate(branch.picks):
            weight *= share
            if isinstance(item, Cut):
                mass = self.normaliser(branch, i)
                cut = [x for x in draws if holds(item.condition, x)]
                if holds(mass, *draws):
                    last = draws[cut[-1]]
                    density = Piecewise((last.log_density - mass, item.condition), (-oo, True))
                    draws[cut[-1]] = replace(last, log_density=density)
                else:
                    keep.append(item.condition)
                    weight /= S.Exp1**mass if len(self.branches) > 1 else 1
        return Recipe(weight, tuple(draws.values()), tuple(keep), branch.data.expression)


def _sharp(term: Term, outside: Facts) -> tuple[Term, dict[Symbol, Symbol]]:
    """The term with its ranges tight, and with symbols that carry their signs."""
    term = tightened(term, outside)
    facts = term.facts(outside)
    mapping = {v.symbol: sharpened(v.symbol, facts) for v in term.variables}
    term = substituted(term, mapping)
    facts = term.facts(outside)
    return replace(term, factors=tuple(expanded(f, facts) for f in term.factors)), mapping


def sharp_terms(terms: list[Term], outside: Facts) -> list[Term]:
    """Each term in the form that the kernels recognise best."""
    return [_sharp(term, outside)[0] for term in terms]


def statistic_range(branch: Branch, facts: Facts) -> Variable:
    """A range that holds every value of the statistic on this branch."""
    data = branch.data
    if data.expression in (law.symbol for law in data.laws):
        return replace(branch.box(data.expression), symbol=data.statistic)
    region = branch.region(data.laws[-1], facts).with_variables(branch.boxes[-1])
    if all(law.variable.discrete for law in data.laws):
        raise ModelError("a discrete statistic needs its own law, or a Sample, as `data`")
    ends = [
        next((end for end in tries if region.sign(side * (data.expression - end)) == 1), -side * oo)
        for side, tries in ((1, (S.One, S.Zero, S.NegativeOne)), (-1, (S.Zero, S.One)))
    ]
    return Variable(data.statistic, *ends)


def joint_terms(
    branch: Branch, prior: list[Term], statistic: Variable, design: Facts
) -> list[Term]:
    """The prior's terms times the data's, with the statistic left free."""
    data, t, facts = branch.data, statistic.symbol, design.with_statistic(statistic)
    pivot, values = _pivot(branch, t)
    terms = prior
    for law in data.laws:
        if law != pivot:
            region = branch.region(law, design)
            terms = _times(terms, law_terms(law, branch.box(law.symbol), region), facts)
    found = []
    for term, value in product(terms, values):
        term, mapping = _sharp(term, facts)
        known = term.facts(facts)
        law, value = substituted((pivot, value), mapping)
        value = known.tidy(value) if value.is_Mul else value
        stretch = factored(value.diff(t))
        if not known.sign(stretch):
            raise ModelError(
                f"symcep cannot tell whether {t} rises or falls with {pivot.symbol}; declare the "
                "signs of the symbols in its definition"
            )
        whole = Variable(law.symbol, -oo, oo)
        edges = (edge.xreplace({law.symbol: value}) for edge in _coupling(law, whole))
        frame = (term * Term(constraints=tuple(edges))).pruned(facts)
        if frame is None:
            continue
        formula = law.formula.xreplace({law.symbol: value}) * known.sign(stretch) * stretch
        for piece in pieces(formula, t, frame.facts(facts)):
            joined = frame * replace(piece, factors=())
            factor = log_of(piece.factors[0], joined.facts(facts))
            found.append(_sharp(replace(joined, factors=(*joined.factors, factor)), facts)[0])
    return found


def _pivot(branch: Branch, t: Symbol) -> tuple[Density, list[Expr]]:
    """The variable that the statistic replaces, and its values in terms of the statistic."""
    data = branch.data
    candidates: list[tuple[bool, bool, int, Density, list[Expr]]] = []
    for law in data.laws:
        if law.symbol == data.expression:
            return law, [t]
        free = not any(law.symbol in other.parents for other in data.laws)
        if free and not law.variable.discrete and holds(data.expression, law.symbol):
            values = solutions(data.expression, law.symbol, t)
            linear = data.expression.diff(law.symbol, 2) == 0
            if values:
                candidates.append(
                    (law.variable.lower != -oo, not linear, len(candidates), law, values)
                )
    if not candidates:
        raise ModelError(f"symcep cannot solve the definition of {t} for any continuous law in it")
    return min(candidates, key=lambda candidate: candidate[:3])[3:]
