"""From the shape of B to its law, the pairing ψ and the critical values, as steps to be read."""

from __future__ import annotations

from sympy import (
    Abs,
    Add,
    Eq,
    Expr,
    Function,
    Ge,
    LambertW,
    Le,
    Min,
    S,
    Sum,
    Symbol,
    ceiling,
    floor,
)

from symcep.symbolic.levels.closed import ClosedForms, closed_forms
from symcep.symbolic.levels.ends import MONOTONE, explicit_ends
from symcep.symbolic.record import Equation, Form, ScalarRecord, Status, Step, Topic

_B, _B_SLOPE = Function("B"), Function("B'")
_PSI, _PSI_INVERSE, _PSI_SLOPE = Function("psi"), Function("psi^-1"), Function("psi'")
_M = Function("m_0"), Function("m_1")
_G = Function("G_0"), Function("G_1")
_F = Function("F_0"), Function("F_1")
_F_DENSITY = Function("f_0^*"), Function("f_1^*")
_P = Function("P_0"), Function("P_1")
_FACTOR, _R, _A, _C = Symbol("B"), Symbol("r"), Symbol("a"), Symbol("c")
_INDEX, _COUNT = Symbol("j"), Symbol("J")


def level_steps(record: ScalarRecord) -> tuple[Step, ...]:
    """The second half of the derivation, which needs only B, its shape and the two laws."""
    closed = closed_forms(record)
    law = (_level_sets(record), _distribution(record, closed))
    if has_atoms(record):
        return (*law, *_atom_steps(record))
    return (*law, _density(record), *_pairing(record, closed), *_critical(record, closed))


def _step(
    record: ScalarRecord,
    topic: Topic,
    rule: str,
    text: str,
    terms: tuple[Expr, ...],
    equations: tuple[Equation, ...] = (),
) -> Step:
    """A step that rests on the shape of B is proved only if that shape is."""
    proved = all(s.status is Status.PROVED for s in record.steps if s.topic is Topic.SHAPE)
    status = Status.PROVED if proved else Status.UNDECIDED
    return Step(topic, rule, text, terms, equations, status=status)


def has_atoms(record: ScalarRecord) -> bool:
    """Whether some value of B may have a positive probability."""
    return record.statistic.discrete or record.shape.has_atoms


def is_regular(record: ScalarRecord) -> bool:
    """Whether {B ≤ b} is one tail, two tails or an interval, and which of them is known."""
    known = record.shape.form in (*MONOTONE, Form.PEAK, Form.TROUGH)
    return known and not record.shape.has_atoms


def _end_names(record: ScalarRecord, level: str = "b") -> tuple[Symbol, ...]:
    stem = f"{record.statistic.symbol.name}_{level}"
    single = record.shape.form in MONOTONE or len(explicit_ends(record)) == 1
    return (Symbol(stem),) if single else (Symbol(f"{stem}^-"), Symbol(f"{stem}^+"))


def _level_sets(record: ScalarRecord) -> Step:
    t, b, shape = record.statistic.symbol, record.level, record.shape
    names, ends = _end_names(record), explicit_ends(record)
    terms: tuple[Expr, ...]
    equations = [Equation(name, end) for name, end in zip(names, ends, strict=False)]
    if shape.form is Form.GENERAL or shape.has_atoms:
        text = (
            "B is monotone on each piece of the range of {0}, so {1} has at most one solution in"
            " each piece on which B is not constant. These solutions, with the ends of the pieces,"
            " bound the intervals that make up the set {2}."
        )
        return _step(record, Topic.LAW_OF_B, "level sets", text, (t, _equals(_B(t), b), _B(t) <= b))
    if shape.form in MONOTONE:
        side = t >= names[0] if shape.form is Form.DECREASING else t <= names[0]
        text = f"Since B is {shape.form}, {{0}} exactly when {{1}}, where {{2}} solves {{3}}."
        terms = (_B(t) <= b, side, names[0], _equals(_B(t), b))
    elif len(names) == 1:
        text = (
            "The equation {0} has one solution, {1}. The set {2} lies above it if B decreases at"
            " the given design, and below it if B increases."
        )
        terms = (_equals(_B(t), b), names[0], _B(t) <= b)
    else:
        text = {
            Form.PEAK: "The set {0} is the interval from {2} to {3}",
            Form.TROUGH: "The set {1} is the interval from {2} to {3}",
            Form.ONE_TURN: "The set {0} at a peak, or {1} at a trough, runs from {2} to {3}",
        }[shape.form] + ", the solutions of {4} on either side of the turning point."
        terms = (_B(t) > b, _B(t) < b, *names, _equals(_B(t), b))
    if shape.centre is not None and len(names) == 2 and not ends:
        text += " By symmetry, one of them gives the other."
        equations.append(Equation(names[0], 2 * shape.centre - names[1]))
    if any(end.has(LambertW) for end in ends):
        text += " W is Lambert's function."
    text += " Where there is no solution, an end of the range takes its place."
    if record.statistic.discrete:
        text += " Here B is read as a smooth function between the whole numbers."
    return _step(record, Topic.LAW_OF_B, "level sets", text, terms, tuple(equations))


def _equals(left: Expr, right: Expr) -> Expr:
    return Eq(left, right, evaluate=False)


def _distribution(record: ScalarRecord, closed: ClosedForms | None) -> Step:
    b = record.level
    text = "The distribution function of B under each hypothesis is the probability of {0}"
    if not is_regular(record):
        text += ": the sum, over its intervals, of the increase in {1} or {2}."
        equations = [Equation(_F[i](b), _P[i](Le(_FACTOR, b))) for i in (0, 1)]
    else:
        text += ", which follows from the distribution functions {1} and {2} of the statistic."
        equations = [Equation(_F[i](b), _cdf_by_ends(record, i, "b")) for i in (0, 1)]
    if closed:
        text += " Putting in the end gives closed forms, valid on the range of B."
        equations += [Equation(_F[0](b), closed.cdf0), Equation(_F[1](b), closed.cdf1)]
    t = record.statistic.symbol
    terms = (Le(_FACTOR, b), _G[0](t), _G[1](t))
    return _step(record, Topic.LAW_OF_B, "distribution of B", text, terms, tuple(equations))


def _cdf_by_ends(record: ScalarRecord, hypothesis: int, level: str) -> Expr:
    """F0 or F1 at a named level, in terms of the ends of its level set."""
    ends, discrete, cdf = _end_names(record, level), record.statistic.discrete, _G[hypothesis]
    upto = [cdf(floor(end) if discrete else end) for end in ends]
    below = [cdf(ceiling(end) - 1 if discrete else end) for end in ends]
    return {
        Form.DECREASING: 1 - below[0],
        Form.INCREASING: upto[0],
        Form.PEAK: upto[0] + 1 - below[-1],
        Form.TROUGH: upto[-1] - below[0],
    }[record.shape.form]


def _balance(record: ScalarRecord, hypothesis: int, level: Symbol, partner: Expr) -> Equation:
    """The equation that pairs two levels, on the statistic's scale where the shape is known."""
    if not is_regular(record):
        return Equation(_F[hypothesis](level), 1 - _F[1 - hypothesis](partner))
    own = _cdf_by_ends(record, hypothesis, str(level))
    other = _cdf_by_ends(record, 1 - hypothesis, str(partner))
    return Equation(1 - own, other) if own.is_Add else Equation(own, 1 - other)


def _density(record: ScalarRecord) -> Step:
    b = record.level
    text = "Differentiating gives the densities of B."
    if record.shape.form is Form.GENERAL:
        end = Symbol(f"{record.statistic.symbol.name}_j")
        text += " The sum runs over the solutions of {0}."
        density = Sum(_M[1](end) / Abs(_B_SLOPE(end)), (_INDEX, 1, _COUNT))
    else:
        text += " Only an end that solves {0} contributes."
        density = Add(*(_M[1](end) / Abs(_B_SLOPE(end)) for end in _end_names(record)))
    text += " At each solution {1}, so one density is a multiple of the other."
    t = record.statistic.symbol
    terms = (_equals(_B(t), b), _equals(_M[0](t), b * _M[1](t)))
    equations = (
        Equation(_F_DENSITY[1](b), density),
        Equation(_F_DENSITY[0](b), b * _F_DENSITY[1](b)),
    )
    return _step(record, Topic.LAW_OF_B, "density of B", text, terms, equations)


def _pairing(record: ScalarRecord, closed: ClosedForms | None) -> tuple[Step, ...]:
    b = record.level
    text = (
        "Pair each value {0} of B with the value {1} that leaves as much probability above it"
        " under the null hypothesis as {0} leaves below it under the alternative."
    )
    pairs = [
        Equation(_F[0](_PSI(b)), 1 - _F[1](b)),
        Equation(_F[1](_PSI_INVERSE(b)), 1 - _F[0](b)),
    ]
    slopes = [Equation(_PSI_SLOPE(b), -_F_DENSITY[1](b) / _F_DENSITY[0](_PSI(b)))]
    if closed:
        text += " Both equations can be solved outright."
        pairs += [Equation(_PSI(b), closed.psi), Equation(_PSI_INVERSE(b), closed.psi_inverse)]
        slopes.append(Equation(_PSI_SLOPE(b), closed.psi.diff(b)))
    else:
        text += " Each equation has one root, since its left side increases."
    s = Symbol("s")
    conditioning = _step(
        record,
        Topic.PAIRING,
        "conditioning statistic",
        "Given {0}, B is {1} or {2}. By the last step their weights are in the ratio {1} to 1 under"
        " the null hypothesis, and {2} to 1 under the alternative. So the chance of the smaller"
        " value is {3} under the null, and that of the larger is {4} under the alternative: these"
        " conditional error probabilities equal the posterior probabilities at even prior odds.",
        (_equals(Symbol("S"), s), s, _PSI(s), s / (1 + s), 1 / (1 + _PSI(s))),
        (Equation(Symbol("S"), Min(_FACTOR, _PSI_INVERSE(_FACTOR), evaluate=False)),),
    )
    slope_text = "Differentiate the equation that defines {0}."
    return (
        _step(record, Topic.PAIRING, "pairing", text, (b, _PSI(b)), tuple(pairs)),
        _step(record, Topic.PAIRING, "slope of the pairing", slope_text, (_PSI(b),), tuple(slopes)),
        conditioning,
    )


def _critical(record: ScalarRecord, closed: ClosedForms | None) -> tuple[Step, ...]:
    one = S.One
    a, r = _PSI(one), _PSI_INVERSE(one)
    if closed:
        a, r = (f.xreplace({record.level: one}) for f in (closed.psi, closed.psi_inverse))
    usual = (a - 1).is_nonnegative
    steps = []
    if usual is not False:
        text = "If {0}, that is if {1}, the test rejects up to 1 and accepts from its partner on."
        equations = [Equation(_R, one), Equation(_A, a), _balance(record, 0, _A, one)]
        terms = (_PSI(one) >= 1, _F[0](one) + _F[1](one) <= 1)
        if usual:
            text = "Since {0}, the test rejects up to 1 and accepts from its partner on."
        steps.append(
            _step(record, Topic.CRITICAL, "rejecting up to 1", text, terms, tuple(equations))
        )
    if usual is not True:
        lead = "Since" if usual is False else "If instead"
        text = f"{lead} {{0}}, the test accepts from 1 on and rejects up to its partner."
        equations = [Equation(_A, one), Equation(_R, r), _balance(record, 1, _R, one)]
        steps.append(
            _step(
                record, Topic.CRITICAL, "accepting from 1", text, (_PSI(one) < 1,), tuple(equations)
            )
        )
    text = "A test that always decides cuts at the value {0} that is its own partner."
    equations = [_balance(record, 0, _C, _C)]
    if closed and closed.c is not None:
        equations.append(Equation(_C, closed.c))
    return (*steps, _step(record, Topic.CRITICAL, "fixed point", text, (_C,), tuple(equations)))


def _atom_steps(record: ScalarRecord) -> tuple[Step, ...]:
    b, one, limit = record.level, S.One, Symbol("u^*")
    at_b, from_b = _equals(_FACTOR, b), Ge(_FACTOR, b)
    atoms = _step(
        record,
        Topic.LAW_OF_B,
        "density of B",
        "Outcomes that share a value of B form one atom. On each of them {0}, so the atom's two"
        " probabilities are in the same ratio.",
        (_equals(_M[0](record.statistic.symbol), b * _M[1](record.statistic.symbol)),),
        (Equation(_P[0](at_b), b * _P[1](at_b)),),
    )
    u, s, partner = Symbol("U"), Symbol("s"), Symbol("s'")
    pairing = _step(
        record,
        Topic.PAIRING,
        "pairing of atoms",
        "Atoms cannot be paired one to one, so pair their probabilities instead: condition on {0},"
        " with each atom spread evenly over the jump that it makes. A value of {0} then belongs to"
        " one value {1} of B and one value {2}, and the conditional error probabilities are {3} and"
        " {4}. Neither depends on where in the jump {0} falls, so nothing is ever randomised.",
        (u, s <= 1, partner > 1, s / (1 + s), 1 / (1 + partner)),
        (Equation(u, Min(_F[1](_FACTOR), 1 - _F[0](_FACTOR), evaluate=False)),),
    )
    critical = _step(
        record,
        Topic.CRITICAL,
        "whole atoms decide",
        "Both sides have a partner only up to {0}, and an atom decides only if all of its jump lies"
        " there. So {1} is the largest value {3} of B that meets the first inequality below, and"
        " {2} is the smallest value {4} that meets the second. If there is no such value, the test"
        " never makes that decision.",
        (limit, _R, _A, b <= 1, b > 1),
        (
            Equation(limit, Min(_F[1](one), 1 - _F[0](one), evaluate=False)),
            Equation(_F[1](b), limit, "<="),
            Equation(_P[0](from_b), limit, "<="),
        ),
    )
    return atoms, pairing, critical
