"""The frozen record that the symbolic stage hands to every other stage.

Its formulas use the vocabulary of `nodes`, with exact constants. Its symbols carry the user's
names, but the assumptions that the derivation found; `Record.declared` leads back to the user's.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from sympy import Basic, Expr, Rational, S, Symbol


class Status(StrEnum):
    """How far a step can be trusted."""

    PROVED = "proved"
    CHECKED = "checked"
    UNDECIDED = "undecided"


class Topic(StrEnum):
    """The part of the derivation that a step belongs to, in reading order."""

    STATISTIC = "The law of the statistic"
    MARGINALS = "The marginal densities"
    BAYES_FACTOR = "The Bayes factor"
    SHAPE = "The shape of the Bayes factor"
    LAW_OF_B = "The law of the Bayes factor"
    PAIRING = "The pairing and the conditioning statistic"
    CRITICAL = "The critical values"
    POSTERIOR = "The posterior under the alternative"


@dataclass(frozen=True)
class DesignParameter:
    """A design parameter.

    Attributes:
        keyword: Its name in Python and on the command line: an identifier that nothing reserves.
        default: A number, an expression in parameters that come earlier, or None if required.
    """

    symbol: Symbol
    keyword: str
    integer: bool
    default: Expr | None


@dataclass(frozen=True)
class Variable:
    """A symbol and its range. The limits may be infinite; a discrete range includes them."""

    symbol: Symbol
    lower: Expr
    upper: Expr
    discrete: bool = False


@dataclass(frozen=True)
class LawFormulas:
    """A law of the statistic T, valid on `ScalarRecord.statistic`'s range and not outside it.

    Attributes:
        log_density: For a discrete statistic, the log probability of an outcome.
        log_cdf: log P(T ≤ t). For a discrete statistic, valid at integers below the upper limit.
        log_sf: log P(T > t), derived in its own right, and valid where `log_cdf` is.
        landmarks: Hints as to where the mass lies, in the sense of `nodes.Bound`: the modes of
            each part of a mixture, then their kinks and ends.
    """

    log_density: Expr
    log_cdf: Expr
    log_sf: Expr
    landmarks: tuple[Expr, ...]


@dataclass(frozen=True)
class Statement:
    """One line of the declaration, for display: `subject ~ law(*arguments)` or a bare relation.

    Attributes:
        subject: The random quantity; or, if `law` is None, an equation or an inequality.
        law: A `sympy.stats` name such as "Normal"; "density" or "probability", whose arguments are
            the formula and its two limits; or "Mixture", whose arguments weigh the `parts`.
        argument_names: What the law calls its arguments, such as ("mean", "std").
        note: Words to follow, such as "independently for each of the groups".
    """

    subject: Basic
    law: str | None = None
    arguments: tuple[Expr, ...] = ()
    argument_names: tuple[str, ...] = ()
    parts: tuple[Statement, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class Draw:
    """A random variable as declared, with its density given the earlier draws."""

    variable: Variable
    log_density: Expr


@dataclass(frozen=True)
class Recipe:
    """How to simulate the statistic from the declared laws alone, with no integration rule used.

    Choose a recipe in proportion to `weight`, make the `draws` in order, start again from the
    choice unless all of `keep` hold, and evaluate `statistic`.
    """

    weight: Expr
    draws: tuple[Draw, ...]
    keep: tuple[Basic, ...]
    statistic: Expr


@dataclass(frozen=True)
class Hypothesis:
    """H0 or H1.

    Attributes:
        averaged: Whether it averages over a prior, so that its error rate is a prior average.
    """

    statements: tuple[Statement, ...]
    averaged: bool
    recipes: tuple[Recipe, ...]


@dataclass(frozen=True)
class PosteriorFormulas:
    """The tested parameter's law under H1, given a value of the statistic at which m1 > 0.

    Attributes:
        variable: The parameter, on a range that holds its support. The limits may hold the
            statistic, through `Max` and `Min` too.
        law: Its density, tails and landmarks, valid inside that range.
        mean: Where the integral diverges, a branch of a `Piecewise` that is ∞, −∞ or NaN. None if
            the rules cannot tell whether it does.
        statements: A known law, then any inequalities that truncate it; or nothing.
    """

    variable: Variable
    law: LawFormulas
    mean: Expr | None
    statements: tuple[Statement, ...]


@dataclass(frozen=True)
class EffectFormulas:
    """The tested parameter, and the statistic's law before the prior is averaged out.

    Attributes:
        variable: The parameter, on the range of its prior under H1.
        conditions: Relations that a value must meet for `law` to be a law.
        log_prior: Its log density under H1, or None if that prior is not continuous.
        landmarks: Hints as to where that prior's mass lies.
        null_value: Its value under H0, or None if H0 is composite.
        recipes: How to simulate the statistic at a given effect, whose symbol stands free in them.
        posterior: None for the reason that `ScalarRecord.why_no_posterior` gives.
    """

    variable: Variable
    conditions: tuple[Basic, ...]
    law: LawFormulas
    log_prior: Expr | None
    landmarks: tuple[Expr, ...]
    null_value: Expr | None
    recipes: tuple[Recipe, ...] = ()
    posterior: PosteriorFormulas | None = None


class Form(StrEnum):
    """What is known of B as a function of the statistic, at every design."""

    DECREASING = "decreasing"
    INCREASING = "increasing"
    PEAK = "at most one peak"
    TROUGH = "at most one trough"
    ONE_TURN = "at most one peak or trough, depending on the design"
    GENERAL = "monotone between turning points"


@dataclass(frozen=True)
class Shape:
    """How the statistic's range divides into pieces on which B is monotone or constant.

    A peak or a trough may lie outside the range, which leaves B monotone at that design.

    Attributes:
        turning_points: Every point at which the slope of log B can change sign, in no order; at a
            given design some may be outside the range, or not real. None if they have no formula:
            they are then the roots of the slope, of which `Form.GENERAL` may have any number.
        breaks: Points, in no order, at which log B may have a kink or a jump.
        has_atoms: Whether B may be constant (0 and ∞ included) between two breaks, or between a
            break and an end, if only at some designs. Its slope is exactly 0 there, and heights
            that are always equal are one expression. False for a discrete statistic.
        centre: The point about which m0 and m1 are both symmetric, if there is one.
    """

    form: Form
    turning_points: tuple[Expr, ...] | None
    breaks: tuple[Expr, ...] = ()
    has_atoms: bool = False
    centre: Expr | None = None


@dataclass(frozen=True)
class SufficientStatistic:
    """How raw observations give the statistic: the "sum", "max" or "min" of `term` over them.

    Attributes:
        size: The number of observations, in terms of the design.
    """

    observation: Variable
    term: Expr
    operation: str
    size: Expr


@dataclass(frozen=True)
class BackwardLaw:
    """How a statistic depends on its value in a larger study; see `runtime.BackwardLaw`."""

    family: str
    information: Expr
    centre: Expr = S.Zero
    scale: Expr = S.One
    df: Expr = S.Zero

    @property
    def formulas(self) -> tuple[Expr, ...]:
        """All but the family, in order."""
        return self.information, self.centre, self.scale, self.df


@dataclass(frozen=True)
class Equation:
    """A displayed line: `left relation right`. Named functions, such as m_0(z), are undefined ones.

    Attributes:
        relation: "=", "<", ">", "<=", ">=" or "~".
    """

    left: Expr
    right: Expr
    relation: str = "="


@dataclass(frozen=True)
class Identity:
    """What one use of a rule asserts, in a form that quadrature can test: `left == right`.

    Attributes:
        left: A `LogIntegral` or `LogSum`.
        free: The ranges of the symbols, other than design parameters, that both sides hold. The
            limits of each may hold those before it.
    """

    left: Expr
    right: Expr
    free: tuple[Variable, ...]


@dataclass(frozen=True)
class Step:
    """One step of the derivation.

    Attributes:
        rule: The rule's short name, such as "gamma kernel".
        text: A sentence or two in plain words. `{0}`, `{1}`, ... stand for `terms`, set as inline
            mathematics. It never holds users' text.
        conditions: Relations under which the step holds.
    """

    topic: Topic
    rule: str
    text: str
    terms: tuple[Basic, ...] = ()
    equations: tuple[Equation, ...] = ()
    conditions: tuple[Basic, ...] = ()
    status: Status = field(kw_only=True)
    identities: tuple[Identity, ...] = ()


@dataclass(frozen=True)
class Record:
    """A derived model, as far as it does not depend on the statistic's being one number.

    Code that needs only the declaration, the design, log B or the steps takes this type.

    Attributes:
        name: A valid module name. `title`, `question` and `citation` are users' free text, and the
            last two may be empty.
        conditions: The design's domain: relations (<, ≤, >, ≥, ≠) that must all hold, besides each
            parameter's being finite, and whole if it is an integer.
        examples: Designs inside the domain, in the order of `parameters`. Documents use the first.
        level: The symbol for a value b of B; it is named b unless the model uses that name.
        log_b01: log(m0/m1) with the common terms cancelled, so it has a value at a finite end of
            the range even where both densities vanish. It is smooth in a discrete statistic too.
        declared: Pairs (symbol here, the user's own symbol).
        closed_forms: Pairs (a formula here, the same with its integrals and series as named
            functions), for people to read.
        backward: One for each component of the statistic, or none if a rule is lacking.
    """

    name: str
    title: str
    question: str
    citation: str
    parameters: tuple[DesignParameter, ...]
    conditions: tuple[Basic, ...]
    examples: tuple[tuple[Rational, ...], ...]
    level: Symbol
    data: tuple[Statement, ...]
    null: Hypothesis
    alternative: Hypothesis
    log_b01: Expr
    steps: tuple[Step, ...]
    declared: tuple[tuple[Symbol, Symbol], ...]
    closed_forms: tuple[tuple[Expr, Expr], ...] = field(default=(), kw_only=True)
    backward: tuple[BackwardLaw, ...] = field(default=(), kw_only=True)

    def closed_form(self, formula: Expr) -> Expr:
        """The formula as a textbook has it, if that differs."""
        return dict(self.closed_forms).get(formula, formula)


@dataclass(frozen=True)
class ScalarRecord(Record):
    """A model whose statistic is one number, with all that its level sets of B need.

    Attributes:
        statistic: On the union of its ranges under the two hypotheses.
        laws: Its law under H0 and under H1.
        effect: None unless exactly one parameter is tested.
        reduction: None unless the statistic was found from the law of one observation.
    """

    statistic: Variable
    laws: tuple[LawFormulas, LawFormulas]
    shape: Shape
    effect: EffectFormulas | None
    reduction: SufficientStatistic | None

    @property
    def components(self) -> tuple[Variable, ...]:
        """The statistic, as a vector of length 1."""
        return (self.statistic,)

    @property
    def why_no_posterior(self) -> str:
        """The words of a refusal to give the posterior; empty if there is one."""
        if self.effect is None:
            return "a posterior needs a single tested parameter, and the statistic's law given that"
        theta = self.effect.variable.symbol
        if self.effect.log_prior is None:
            return (
                f"a posterior needs a density for {theta} under H1, and there is none, as when H1 "
                "puts probability on single values; declare a continuous prior"
            )
        if self.effect.posterior is None:
            return f"the posterior of {theta} is beyond symcep's rules; try a simpler prior"
        return ""
