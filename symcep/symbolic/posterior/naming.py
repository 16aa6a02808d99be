"""The name of a law, read from the kernel of its density."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sympy import Add, Expr, Gt, Lt, S, Symbol, count_ops, expand, log, oo

from symcep.symbolic.algebra import factored
from symcep.symbolic.display import exponential
from symcep.symbolic.facts import Facts
from symcep.symbolic.generators import apart
from symcep.symbolic.integration.kernels import product_root
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.logform import expanded
from symcep.symbolic.posterior.bayes import Bayes
from symcep.symbolic.products import has_high_powers
from symcep.symbolic.record import Statement, Variable

_X = Symbol("~x", real=True)


@dataclass(frozen=True)
class ExponentialFamily:
    """A `sympy.stats` law whose log density is a combination of `terms`.

    Attributes:
        arguments: The law's own by name, from the coefficients of the terms. One whose name starts
            with √ is given as its square. All but a mean are positive.
    """

    name: str
    lower: Expr
    upper: Expr
    terms: tuple[Expr, ...]
    arguments: Callable[..., dict[str, Expr]]


_FAMILIES = (
    ExponentialFamily(
        "Normal", -oo, oo, (_X**2, _X), lambda a, b: {"mean": -b / (2 * a), "√std": -1 / (2 * a)}
    ),
    ExponentialFamily("Exponential", S.Zero, oo, (_X,), lambda a: {"rate": -a}),
    ExponentialFamily(
        "Gamma", S.Zero, oo, (log(_X), _X), lambda a, b: {"k": a + 1, "theta": -1 / b}
    ),
    ExponentialFamily(
        "GammaInverse", S.Zero, oo, (log(_X), 1 / _X), lambda a, b: {"a": -a - 1, "b": -b}
    ),
    ExponentialFamily(
        "Beta", S.Zero, S.One, (log(_X), log(1 - _X)), lambda a, b: {"alpha": a + 1, "beta": b + 1}
    ),
    ExponentialFamily(
        "BetaPrime",
        S.Zero,
        oo,
        (log(_X), log(1 + _X)),
        lambda a, b: {"alpha": a + 1, "beta": -a - b - 1},
    ),
    ExponentialFamily(
        "Nakagami",
        S.Zero,
        oo,
        (log(_X), _X**2),
        lambda a, b: {"mu": (a + 1) / 2, "omega": -(a + 1) / (2 * b)},
    ),
    ExponentialFamily(
        "LogNormal",
        S.Zero,
        oo,
        (log(_X) ** 2, log(_X)),
        lambda a, b: {"mean": -(b + 1) / (2 * a), "√std": -1 / (2 * a)},
    ),
)


def named(bayes: Bayes, support: Variable, facts: Facts) -> tuple[Statement, ...]:
    """The posterior as a known law and the cuts that truncate it, or a mixture of whole ones."""
    inside = facts.with_variables(support)
    terms = [term.pruned(inside) for term in bayes.joint]
    laws = [law_of(term, support, inside) if term else () for term in terms]
    if len(laws) == 1:
        return laws[0]
    if any(len(law) != 1 for law in laws):
        return ()
    shares = [bayes.log_share(bayes.integrals([term], facts), facts) for term in bayes.joint]
    if any(map(has_high_powers, shares)):
        # The weights would be products of numbers that nobody can read, or hold in a double.
        return ()
    weights = tuple(map(exponential, shares))
    return (Statement(support.symbol, "Mixture", weights, parts=tuple(law for (law,) in laws)),)


def law_of(term: Term, over: Variable, facts: Facts) -> tuple[Statement, ...]:
    """The known law that has this term for a kernel, and any cuts of its range; or nothing."""
    theta = over.symbol
    if term.variables or term.constraints:
        return ()
    found: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    kernel = apart(expanded(term.weight, facts), theta)[1].xreplace({theta: _X})
    for summand in Add.make_args(expand(kernel, log=False)) if kernel != 0 else ():
        coefficient, kind = factored(summand).as_independent(_X, as_Add=False)
        found[kind] += coefficient
    for family in (*_anchored(over), *_FAMILIES):
        if (arguments := _arguments(family, found, over, facts)) is not None:
            law = Statement(theta, family.name, tuple(arguments.values()), tuple(arguments))
            ends = ((Gt, over.lower, family.lower), (Lt, over.upper, family.upper))
            cuts = (
                relation(theta, end, evaluate=False) for relation, end, own in ends if end != own
            )
            return (law, *map(Statement, cuts))
    return ()


def _anchored(over: Variable) -> list[ExponentialFamily]:
    """The families that have an end of the range among their arguments."""
    lower, upper = over.lower, over.upper
    uniform = ExponentialFamily(
        "Uniform", lower, upper, (), lambda: {"left": lower, "right": upper}
    )
    pareto = ExponentialFamily(
        "Pareto", lower, oo, (log(_X),), lambda a: {"xm": lower, "alpha": -a - 1}
    )
    return [] if lower.is_infinite else [pareto] if upper is oo else [uniform, pareto]


def _arguments(
    family: ExponentialFamily, found: Mapping[Expr, Expr], over: Variable, facts: Facts
) -> dict[str, Expr] | None:
    """The family's arguments, if it has this kernel and its range holds this one."""
    ends = ((1, family.lower), (-1, family.upper))
    if not set(found) <= set(family.terms) or not all(
        end.is_infinite or facts.is_nonnegative(side * (over.symbol - end)) for side, end in ends
    ):
        return None
    # Over its whole range a kernel has a finite mass only if its arguments are valid.
    whole = (family.lower, family.upper) == (over.lower, over.upper)
    arguments = {}
    for name, value in family.arguments(*(found.get(x, S.Zero) for x in family.terms)).items():
        free = whole or name in ("mean", "left", "right")
        if value.has(S.ComplexInfinity, S.NaN) or not (free or facts.is_positive(value)):
            return None
        short = min(facts.tidy(value), expand(value), key=count_ops)
        arguments[name.lstrip("√")] = product_root(value, facts) if name[0] == "√" else short
    return arguments
