"""Bayes' theorem as terms: the likelihood times the prior, and ratios of its integrals to m1."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sympy import Expr, S, Symbol

from symcep.symbolic.algebra import holds, substituted
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.cells import cells, has_many_orders, log_total, piecewise
from symcep.symbolic.integration.polish import polished
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.terms import Term, reduced
from symcep.symbolic.logform import collected, log_add
from symcep.symbolic.nodes import Bound, LogAddExp
from symcep.symbolic.products import with_bases_held
from symcep.symbolic.record import Variable


@dataclass(frozen=True)
class Bayes:
    """The joint density of the statistic and the tested parameter under H1, both left free.

    Attributes:
        over: The parameter, on the range of its prior.
        evidence: The terms of m1, with no variables left.
        running: Stands for the parameter inside an integral.
        landmarks: Where the posterior's mass may lie.
    """

    statistic: Symbol
    over: Variable
    joint: tuple[Term, ...]
    evidence: tuple[Term, ...]
    running: Symbol
    landmarks: tuple[Expr, ...]

    def integrals(self, terms: Iterable[Term], facts: Facts) -> list[Term]:
        """Terms in the parameter, as integrals over it."""
        frame = Term((), (replace(self.over, symbol=self.running),))
        moved = (substituted(term, {self.over.symbol: self.running}) for term in terms)
        return [kept for term in moved if (kept := (frame * term).pruned(facts))]

    def log_share(self, integrals: Sequence[Term], facts: Facts) -> Expr:
        """The logarithm of a sum of integrals over m1, after all that the kernels can do."""
        parts = []
        for integral in integrals:
            parts.append(list[Term]())
            for term in reduced([integral], facts, first=self.running):
                runs = any(v.symbol == self.running for v in term.variables)
                # The likelihood cuts the far tail off, so a series is fastest inside the integral.
                hints = self.landmarks if runs else ()
                parts[-1] += bound([term], facts, hints, series_last=False)
        done = [term for part in parts for term in part]
        # Integrals that are cases of the statistic's value would both count where the cases meet.
        additive = all(holds(c, self.running) for term in integrals for c in term.constraints)
        if additive and has_many_orders([*self.evidence, *done]):
            return self._without_cancelling(parts, facts)
        return self.log_ratio(done, facts)

    def _without_cancelling(self, parts: Sequence[Sequence[Term]], facts: Facts) -> Expr:
        """The same ratio, with cases for each part by itself."""
        above = LogAddExp(*(log_total(part, facts) for part in parts))
        return with_bases_held(above - log_total(self.evidence, facts))

    def log_ratio(self, terms: Sequence[Term], facts: Facts) -> Expr:
        """The logarithm of a sum of terms over m1. It is NaN where m1 is 0."""
        if has_many_orders([*self.evidence, *terms]):
            return self._without_cancelling([terms], facts)
        found, values = cells([self.evidence, terms], facts), []
        for cell in found:
            below, above = (log_add(weights, cell.facts) for weights in cell.weights)
            if below.is_infinite or above.is_infinite:
                values.append(S.NaN if below.is_infinite else above)
            else:
                ratio = collected(above - below)
                # A normal kernel's square is completed in the parameter, against m1's own.
                symbols = (self.over.symbol,) * (not ratio.has(Bound)) + (self.statistic,)
                values.append(polished(ratio, symbols, cell.facts))
        return with_bases_held(piecewise(found, values, facts))
