"""What every form of the derivation shares: named formulas, and the steps that state them.

A case gives each formula a name, as in F_0(b) = Φ(z_b), and writes later ones in those names. The
steps show these definitions, and the public formulas are made of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from sympy import Basic, Eq, Expr, Function, Integral, Max, Min, S, Symbol, count_ops
from sympy.core.function import AppliedUndef

from symcep.symbolic.algebra import factored, holds
from symcep.symbolic.display import exponential, readable
from symcep.symbolic.levels.cases import design_facts
from symcep.symbolic.levels.ends import plain_log_b, with_one_root
from symcep.symbolic.levels.nodes import Clamped, Root
from symcep.symbolic.logform import split
from symcep.symbolic.nodes import Bound, LogIntegral, LogMass, NormalMass
from symcep.symbolic.record import Equation, Form, ScalarRecord, Status, Step, Topic, Variable
from symcep.symbolic.shape.slopes import slope_of

B, B_SLOPE = Function("B"), Function("B'")
PSI, PSI_INVERSE, PSI_SLOPE = Function("psi"), Function("psi^-1"), Function("psi'")
DENSITY = Function("m_0"), Function("m_1")
CDF, SF = (Function("G_0"), Function("G_1")), (Function("Gbar_0"), Function("Gbar_1"))
LEVEL_CDF = Function("F_0"), Function("F_1")
LEVEL_SF = Function("Fbar_0"), Function("Fbar_1")
LEVEL_DENSITY = Function("f_0^*")
FACTOR, R, A, C = Symbol("B"), Symbol("r"), Symbol("a"), Symbol("c")

DISTRIBUTION = (
    "The distribution function of B under each hypothesis is the probability of that set."
)
PAIRING = (
    "Pair each value {0} of B with the value {1} that leaves as much probability above it under"
    " the null hypothesis as {0} leaves below it under the alternative."
)
SLOPE = "Differentiate the equation that defines {0}."
INVERSE = "Exchanging the two hypotheses gives the inverse."

_LONGEST_REPEATED = 32
_LONGEST_SHOWN = 150


def equals(left: Expr, right: Expr) -> Basic:
    """An equation for running text."""
    return Eq(left, right, evaluate=False)


class Case:
    """The law of B and what follows from it, at the designs that meet one condition.

    Attributes:
        definitions: From each name, a symbol or a function of one symbol, to its formula.
    """

    def __init__(self, record: ScalarRecord, condition: Basic) -> None:
        self.record, self.condition = record, condition
        statistic = record.statistic
        self.t, self.lower, self.upper = statistic.symbol, statistic.lower, statistic.upper
        self.b, self.facts = record.level, design_facts(record)
        self.log_b = plain_log_b(record)
        self.definitions: dict[Expr, Expr] = {}
        self._taken = {symbol.name for symbol in _symbols(record)}
        # The ends take the statistic's letter, unless F_b could then be mistaken for F_1.
        plain = re.fullmatch("[A-Za-z]", self.t.name) and self.t.name not in "BFGHPSUabcfmr"
        self.stem = self.t.name if plain else self.unused("t", "y", "x", "v")
        self.other_level = Symbol(self.unused("y", "v", "s"), positive=True)
        self._name_the_laws()

    def unused(self, *choices: str) -> str:
        """The first of some letters that the model does not use."""
        spare = (*choices, *(f"{choices[0]}_{index}" for index in range(2, len(self._taken) + 3)))
        name = next(name for name in spare if name not in self._taken)
        self._taken.add(name)
        return name

    def _name_the_laws(self) -> None:
        t, closed = self.t, self.record.closed_form
        self.define(B(t), exponential(self.log_b))
        # A count's tails hold from its least value up to, but not at, its greatest.
        start = self.lower - int(self.record.statistic.discrete)
        for i, law in enumerate(self.record.laws):
            self.define(DENSITY[i](t), exponential(closed(law.log_density)))
            for name, tail, below in ((CDF, law.log_cdf, 0), (SF, law.log_sf, 1)):
                value = exponential(closed(tail))
                self.define(name[i](t), Clamped(value, t, start, below, self.upper, 1 - below))

    def define(self, name: Expr, value: Expr) -> Expr:
        """Give a formula a name, and return the name."""
        self.definitions[name] = S(value)
        return name

    def at(self, name: Expr) -> Expr:
        """A name's formula, at the name's own argument."""
        head = next(head for head in self.definitions if _same(head, name))
        return self.definitions[head].xreplace(dict(zip(head.args, name.args, strict=True)))

    def tail(self, hypothesis: int, point: Expr, *, above: bool, finite: bool = False) -> Expr:
        """A tail of the statistic's law. A short one at a finite point is written out."""
        name = (SF if above else CDF)[hypothesis](point)
        return self.at(name).args[0] if finite and self._is_short(name) else name

    def _is_short(self, name: Expr) -> bool:
        value = self.at(name.func(self.t)).args[0]
        law = self.record.laws[int(name.name[-1])]
        closed = not self.record.closed_form(law.log_cdf).has(Bound)
        return closed and not value.is_Piecewise and count_ops(value) <= _LONGEST_REPEATED

    @cached_property
    def log_slope(self) -> Expr | None:
        """B′/B, if it is elementary."""
        log_b, back = with_one_root(self.record)
        slope = slope_of(log_b, self.t, self.facts.with_variables(self.record.statistic))
        return None if slope is None else slope.xreplace(back)

    def name_the_slope(self) -> list[Equation]:
        """Define B′, and state it unless it is too long to be of use to a reader."""
        t, slope = self.t, self.log_slope
        if slope is None:
            log_b, back = with_one_root(self.record)
            plain = readable((log_b if back else self.log_b).diff(t)).xreplace(back)
            slope = self._under_the_integral() or plain
        self.define(B_SLOPE(t), B(t) * slope)
        return [self.stated(B_SLOPE(t))] if count_ops(slope) <= _LONGEST_SHOWN else []

    def _under_the_integral(self) -> Expr | None:
        """B′/B as one integral over B, if B or 1/B is an integral between fixed limits."""
        t, logs = self.t, split(self.log_b)[0]
        nodes = [node for node in logs if type(node) is LogIntegral and holds(node, t)]
        if len(nodes) != 1 or abs(power := logs[nodes[0]]) != 1:
            return None
        (node,) = nodes
        over, rest = Variable(node.variable, node.lower, node.upper), self.log_b - power * node
        if holds(node.lower, t) or holds(node.upper, t):
            return None
        inside = rest + power * node.log_weight
        score = slope_of(inside, t, self.facts.with_variables(self.record.statistic, over))
        score = readable(inside.diff(t)) if score is None else score
        outside, score = score.as_independent(over.symbol, as_Add=False)
        total = Integral(
            score * exponential(node.log_weight), (over.symbol, over.lower, over.upper)
        )
        return outside * exponential(power * rest) * total / B(t) ** power

    def shown(self, formula: Expr) -> Expr:
        """A formula as a step shows it: short tails written out, and each clamp left to words."""

        def written(name: Expr) -> Expr:
            if name.func in LEVEL_SF:
                return 1 - LEVEL_CDF[LEVEL_SF.index(name.func)](*name.args)
            if name.func not in (*CDF, *SF):
                return name
            if self._is_short(name):
                return self.at(name).args[0]
            return 1 - CDF[SF.index(name.func)](*name.args) if name.func in SF else name

        formula = formula.replace(lambda node: isinstance(node, Clamped), lambda x: x.args[0])
        return formula.replace(lambda node: isinstance(node, AppliedUndef), written)

    def stated(self, name: Expr) -> Equation:
        """A definition as an equation. That of a root is the equation which it solves."""
        value = self.shown(self.at(name))
        if not isinstance(value, Root):
            return Equation(name, value)
        left, right = (side.xreplace({value.variable: name}) for side in value.args[:2])
        return Equation(left, right) if left.has(name) else Equation(right, left)

    def step(
        self,
        topic: Topic,
        rule: str,
        text: str,
        terms: tuple[Basic, ...] = (),
        equations: list[Equation] | None = None,
    ) -> Step:
        """A step that rests on the shape of B, and so is proved only if that shape is."""
        shape = (step for step in self.record.steps if step.topic is Topic.SHAPE)
        status = (
            Status.PROVED if all(s.status is Status.PROVED for s in shape) else Status.UNDECIDED
        )
        return Step(topic, rule, text, terms, tuple(equations or ()), status=status)

    def regions(self) -> tuple[Basic, Basic] | None:
        """Where the test rejects and where it accepts, if named ends say so simply."""
        return None

    def law(self) -> list[Step]:
        """Define F0 and F1."""
        raise NotImplementedError

    def pairing(self) -> list[Step]:
        """Define ψ, ψ⁻¹ and ψ′."""
        raise NotImplementedError

    def balance(self, low: Expr, high: Expr) -> list[Equation]:
        """F0(high) = 1 − F1(low), in this model's own terms."""
        return [Equation(LEVEL_CDF[0](high), 1 - LEVEL_CDF[1](low))]

    def fixed_point(self) -> list[Equation]:
        """Define c."""
        y = self.other_level
        self.define(C, Root(LEVEL_CDF[0](y), LEVEL_SF[1](y), (y, *self.levels)))
        return self.balance(C, C)

    @property
    def levels(self) -> tuple[Expr, Expr]:
        """Bounds on B."""
        return S.Zero, S.Infinity

    def critical(self) -> list[Step]:
        """Define r, a and c."""
        one = S.One
        a, r = (self.at(name(one)) for name in (PSI, PSI_INVERSE))
        if a.has(AppliedUndef, Clamped):
            a, r, sign = PSI(one), PSI_INVERSE(one), None
        else:
            sign = self.facts.sign(a - 1)
        lead = "Here"
        if sign is None and (sign := self._normal_laws_sign()):
            lead = "Between two normal laws, a cut where they cross errs more under the wider. So"
        if sign is None:
            rule, r, a = "critical values", Min(1, r, evaluate=False), Max(1, a, evaluate=False)
            text = "One of {0} and {1} is 1, and the other is its partner."
        elif sign >= 0:
            rule, r = "rejecting up to 1", one
            text = f"{lead} {{2}}: the test rejects up to 1, and accepts from its partner on."
        else:
            rule, a = "accepting from 1", one
            text = f"{lead} {{3}}: the test accepts from 1 on, and rejects up to its partner."
        equations = [self.stated(self.define(R, r)), self.stated(self.define(A, a))]
        if (r + a).has(AppliedUndef):
            equations += self.balance(R, A)
        terms = (R, A, PSI(one) >= 1, PSI(one) <= 1)
        always = "A test that always decides cuts at the value {0} that is its own partner."
        return [
            self.step(Topic.CRITICAL, rule, text, terms, equations),
            self.step(Topic.CRITICAL, "fixed point", always, (C,), self.fixed_point()),
        ]

    def _normal_laws_sign(self) -> int | None:
        """The sign of ψ(1) − 1, if one function of the statistic is normal under both hypotheses.

        Let the variances be in the ratio e^λ > 1, so that B has a peak. In standard units the two
        solutions of B = 1 are √λ·cosh θ under H0 and √λ·sinh θ under H1, at θ = m ± δ/2, where
        tanh δ = sech(λ/2) and m ≥ 0 grows with the gap between the means. P1(B > 1) − P0(B ≤ 1)
        tends to 0 as m grows, and falls all the way because λ/2 ≥ tanh(λ/2). So it is positive.
        """
        masses = [law.log_cdf.args[0] for law in self.record.laws if type(law.log_cdf) is LogMass]
        if [type(mass) for mass in masses] != [NormalMass] * 2:
            return None
        ends = [[end for end in mass.args if not end.is_infinite] for mass in masses]
        if len(ends[0] + ends[1]) != 2:
            return None
        if holds(factored(ends[0][0].diff(self.t) / ends[1][0].diff(self.t)), self.t):
            return None
        return {Form.PEAK: 1, Form.TROUGH: -1}.get(self.record.shape.form)


def _same(head: Expr, name: Expr) -> bool:
    return bool(head.func == name.func if head.args else head == name)


def _symbols(record: ScalarRecord) -> Iterator[Symbol]:
    """Every symbol of the model, with the variables of its integrals."""
    yield from (record.level, *(symbol for symbol, _ in record.declared))
    lines = (*record.data, *record.null.statements, *record.alternative.statements)
    earlier = (s for s in record.steps if s.topic in (Topic.STATISTIC, Topic.MARGINALS))
    for formula in (
        record.log_b01,
        *(law.log_cdf for law in record.laws),
        *(part for line in lines for part in (line.subject, *line.arguments)),
        *(side for step in earlier for e in step.equations for side in (e.left, e.right)),
    ):
        yield from formula.atoms(Symbol)
