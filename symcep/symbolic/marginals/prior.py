"""The joint prior of a hypothesis."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from sympy import Add, Expr, Max, Min, Piecewise, S, expand, oo

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds
from symcep.symbolic.declaration.laws import Density
from symcep.symbolic.declaration.problem import Truncation
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.cells import log_total
from symcep.symbolic.integration.pieces import regions
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.terms import (
    Term,
    is_counted,
    limit_from,
    products,
    reduced,
    sharp_terms,
)
from symcep.symbolic.logform import log_of
from symcep.symbolic.marginals.branches import Branch, law_terms
from symcep.symbolic.products import with_bases_held
from symcep.symbolic.record import Draw, Recipe


class JointPrior:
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
                terms = products(terms, law_terms(law, branch.box(law.symbol), region), outside)
        inside = outside.with_variables(*(branch.box(law.symbol) for law in own))
        constant = Add(*(log_of(weight, inside) for weight, _ in picks))
        for i, cut in branch.cuts.items():
            if i < len(picks):
                cases = [Term(constraints=case) for case in regions(cut.condition, inside)]
                terms = products(terms, cases, outside)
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
            self._normalisers[key] = log_total(*self._kept(branch, index))
        return self._normalisers[key]

    def _kept(self, branch: Branch, index: int) -> tuple[list[Term], Facts]:
        """The same probability as terms, and the facts about the symbols that they hold."""
        terms, outside = self._truncated(branch, index)
        kept = bound(reduced(terms, outside), outside)
        if not kept:
            raise ModelError(f"the prior gives no mass to {branch.cuts[index].condition}")
        return kept, outside

    def _truncated(self, branch: Branch, index: int) -> tuple[list[Term], Facts]:
        own = [item for _, item in branch.picks[:index] if isinstance(item, Density)]
        outside = self._outside(branch, own)
        rivals = (other for other in self.branches if other.path[index:] == branch.path[index:])
        return sharp_terms([t for b in rivals for t in self.terms(b, index + 1)], outside), outside

    def _width(self, term: Term) -> Expr:
        """A quantity in the design that is positive if the term has mass; ∞ if none is known."""
        if len(term.variables) != 1 or (v := term.variables[0]).discrete:
            return oo
        inside = self.facts.with_variables(v)
        limits = [limit_from(c, v, inside) for c in term.constraints if holds(c, v.symbol)]
        ends = [(1, v.lower), (-1, v.upper), *filter(None, limits)]
        gaps = [c for c in term.constraints if not holds(c, v.symbol)]
        gaps += [high - low for (a, low), (b, high) in product(ends, ends) if a > b]
        known = (x for x in gaps if not x.is_infinite and x.free_symbols <= set(self.facts.order))
        return Min(*(expand(gap) for gap in known if not self.facts.is_positive(gap)))

    def room(self) -> Iterator[Expr]:
        """Quantities in the design that must be positive for each truncation to keep some mass."""
        for branch in self.branches:
            for index in branch.cuts:
                # A truncation to several intervals needs mass in only one of them.
                widths = [self._width(term) for term in self._truncated(branch, index)[0]]
                if len(widths) > 1 and oo not in widths:
                    yield Max(*widths)
                terms, facts = self._kept(branch, index)
                for edge in dict.fromkeys(c for term in terms for c in term.constraints):
                    without = facts.assuming(-edge)
                    needed = not any(term.pruned(without) for term in terms)
                    if needed and edge.free_symbols <= set(self.facts.order):
                        yield edge + int(is_counted(edge, facts))

    @property
    def averaged(self) -> bool:
        """Whether any parameter is left uncertain."""
        return len(self.branches) > 1 or bool(self.branches[0].priors)

    def recipes(self) -> tuple[Recipe, ...]:
        """How to simulate the hypothesis."""
        return tuple(map(self._recipe, self.branches))

    def _recipe(self, branch: Branch) -> Recipe:
        """An inequality that is given later items stays with its law."""
        draws, keep = {}, []
        for law in branch.laws:
            region, box = branch.region(law, self.facts), law.variable
            terms = [replace(t, variables=t.variables[1:]) for t in law_terms(law, box, region)]
            inside = region.with_variables(box)
            draws[law.symbol] = Draw(box, with_bases_held(log_total(bound(terms, inside), inside)))
        weight = S.One
        for i, (share, item) in enumerate(branch.picks):
            weight *= share
            if isinstance(item, Truncation):
                mass = with_bases_held(self.normaliser(branch, i))
                cut = [x for x in draws if holds(item.condition, x)]
                if holds(mass, *draws):
                    last = draws[cut[-1]]
                    density = Piecewise((last.log_density - mass, item.condition), (-oo, True))
                    draws[cut[-1]] = replace(last, log_density=density)
                else:
                    keep.append(item.condition)
                    weight /= S.Exp1**mass if len(self.branches) > 1 else 1
        return Recipe(weight, tuple(draws.values()), tuple(keep), branch.data.expression)
