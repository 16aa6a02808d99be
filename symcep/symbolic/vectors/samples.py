"""Each sample in a vector model as the laws of its one or two sufficient statistics."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Literal, NamedTuple

from sympy import Expr, Function, S, Sum, Symbol, exp, log, oo, sqrt
from sympy.stats import Gamma, GaussianInverse, Normal
from sympy.stats.rv import RandomSymbol

from symcep.errors import ModelError
from symcep.symbolic.algebra import factored, holds, substituted
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.declaration.laws import Density, read_law
from symcep.symbolic.declaration.problem import Data, Declaration, Hierarchy, SymbolTable
from symcep.symbolic.logform import log_of
from symcep.symbolic.marginals.branches import branches
from symcep.symbolic.marginals.effect import with_free_parameters
from symcep.symbolic.marginals.sufficient import from_sample, kernel_of_term, law_line
from symcep.symbolic.record import (
    Equation,
    Statement,
    Status,
    Step,
    SufficientStatistic,
    Topic,
    Variable,
)
from symcep.symbolic.vectors.reading import Layout

Reductions = tuple[tuple[int, SufficientStatistic], ...]
_Reduced = tuple[list[Density], list[SufficientStatistic], Step]


def from_samples(
    problem: Declaration, layout: Layout, domain: DesignDomain, names: SymbolTable
) -> tuple[Declaration, Reductions]:
    """The declaration in sufficient statistics, and how to compute them if all data are samples."""
    declared = problem.null.data
    sizes = dict(zip(layout.sampled, problem.counts[len(layout.axes) :], strict=True))
    symbols = [law.symbol for law in declared.laws]
    laws, reductions, steps = [], [], []
    for place, law in enumerate(declared.laws):
        x = law.symbol
        if x.name not in sizes:
            laws.append(law)
            continue
        if law.parents.intersection(symbols) or any(x in other.parents for other in declared.laws):
            raise ModelError(f"the Sample of {x} must be independent of the rest of `data`")
        alone = replace(
            problem,
            planning=Hierarchy(Data(x, x, (law,)), ()),
            tested=tuple(p for p in problem.tested if p in law.parents),
            sample_size=sizes[x.name],
        )
        if not alone.tested:
            raise ModelError(f"no hypothesis bears on the Sample of {x}; leave it out")
        own, rules, step = _pair(alone, domain, names) or _single(alone, domain, names)
        laws += own
        reductions += [(place, rule) for rule in rules]
        steps.append(step)
    data = replace(declared, laws=tuple(laws))
    null, alternative = (replace(side, data=data) for side in (problem.null, problem.alternative))
    problem = replace(
        problem, null=null, alternative=alternative, planning=alternative, steps=tuple(steps)
    )
    return problem, tuple(reductions) if len(reductions) == len(laws) else ()


def has_pair(problem: Declaration, domain: DesignDomain, names: SymbolTable) -> bool:
    """Whether a model's one sample has two sufficient statistics."""
    return len(problem.tested) > 1 and _pair(problem, domain.copy(), deepcopy(names)) is not None


def _single(alone: Declaration, domain: DesignDomain, names: SymbolTable) -> _Reduced:
    reduced = from_sample(alone, domain, names)
    assert reduced.reduction is not None
    (law,), x = reduced.null.data.laws, alone.planning.data.statistic
    law, step = substituted((law, reduced.steps[-1]), {law.symbol: names.fresh(f"T_{x.name}")})
    return [law], [reduced.reduction], step


class _Observation(NamedTuple):
    """One observation's law, in which the `tested` parameters are free in the `domain`."""

    law: Density
    tested: list[Symbol]
    domain: DesignDomain
    size: Expr


class _Part(NamedTuple):
    """A sufficient statistic: its law given any earlier one, and how it is made of the data."""

    law: Density
    term: Expr
    operation: Literal["sum", "max", "min"] = "sum"


_Pair = tuple[_Part, _Part, str]


def _pair(alone: Declaration, domain: DesignDomain, names: SymbolTable) -> _Reduced | None:
    free, side, mapping = with_free_parameters(alone, domain, names)
    (branch,), size = branches(side, free), alone.sample_size
    assert size is not None
    one = _Observation(branch.laws[-1], [mapping[x] for x in alone.tested], free, size)
    v = one.law.variable
    if len(branch.laws) > 1 or v.discrete or len(one.tested) < 2:
        return None
    moving = [holds(end, *one.tested) for end in (v.lower, v.upper)]
    rule = (_mean_and_spread, _extreme_and_excess, _two_extremes)[sum(moving)]
    if (found := rule(one, names)) is None:
        return None
    first, second, reason = found
    parts = substituted(((*first,), (*second,)), {mapping[x]: x for x in alone.tested})
    laws = [law for law, _, _ in parts]
    domain.require(size - 1, about=laws[1].symbol)
    floor = S.Zero if free.facts.is_nonnegative(v.lower) else -oo
    seen = replace(v, lower=floor if moving[0] else v.lower, upper=oo if moving[1] else v.upper)
    each, over = {v.symbol: Symbol(f"{v.symbol.name}_j")}, (Symbol("j"), 1, size)
    equations = [
        Equation(law.symbol, Sum(x, over) if how == "sum" else Function(how)(x))
        for law, term, how in parts
        for x in [term.xreplace(each)]
    ]
    equations += [line for law in laws for line in law_line(law)]
    shown = tuple(law.symbol for law in laws)
    step = Step(
        Topic.STATISTIC, "sufficiency", reason, shown, tuple(equations), status=Status.PROVED
    )
    return laws, [SufficientStatistic(seen, term, how, size) for _, term, how in parts], step


def _named(family: Callable[..., RandomSymbol], t: Symbol, first: Expr, second: Expr) -> Density:
    # SymPy checks a law's arguments, so it is given plain symbols, and the real ones afterwards.
    a, b = Symbol("~a", positive=True), Symbol("~b", positive=True)
    return read_law(family(t, a, b)).at({a: first, b: second})


def _mean_and_spread(one: _Observation, names: SymbolTable) -> _Pair | None:
    """A mean and a sum about it, which keep their digits as Σx and Σx² would not."""
    v, said, size = one.law.variable, one.law.statement, one.size
    x = v.symbol
    if v.upper != oo or v.lower not in (-oo, 0):
        return None
    inverse = said.law == "GaussianInverse"
    term, arguments = log(x) if v.lower == 0 and not inverse else x, said.arguments
    if not inverse:
        line = Variable(Symbol("~term", real=True), -oo, oo)
        kernel = kernel_of_term(one.law, term, line, one.domain)
        arguments = kernel.parameters if kernel and kernel.name == "normal" else ()
    if not arguments or not all(holds(argument, *one.tested) for argument in arguments):
        return None
    (centre, spread), half = arguments, (size - 1) / S(2)
    mean = names.fresh(f"{x.name}bar" if term == x else f"M_{x.name}")
    total = names.fresh(f"W_{x.name}")
    if inverse:
        return (
            _Part(_named(GaussianInverse, mean, centre, size * spread), x / size),
            _Part(_named(Gamma, total, half, 2 / spread), (x - mean) ** 2 / (x * mean**2)),
            "The mean {0} and the sum {1} are sufficient, and independent (Tweedie 1957).",
        )
    return (
        _Part(_named(Normal, mean, centre, spread / sqrt(size)), term / size),
        _Part(_named(Gamma, total, half, 2 * spread**2), (term - mean) ** 2),
        f"The {'observations' if term == x else 'logarithms'} are normal, so the mean "
        "{0} and the sum of squares {1} are sufficient. They are independent, by Cochran's "
        "theorem.",
    )


def _log_density(one: _Observation) -> Expr:
    formula = one.law.formula.replace(lambda e: e.is_Piecewise, lambda e: e.args[0].expr)
    return log_of(formula, one.domain.facts.with_variables(one.law.variable))


def _extreme_and_excess(one: _Observation, names: SymbolTable) -> _Pair | None:
    """Beyond one end, a function of x is exponential. It has no memory of where that end was."""
    v, facts, size = one.law.variable, one.domain.facts, one.size
    x, lowest = v.symbol, holds(v.lower, *one.tested)
    end, weight = v.lower if lowest else v.upper, _log_density(one)
    for scale in (x, log(x)) if facts.is_nonnegative(v.lower) else (x,):
        sign = 1 if lowest else -1
        excess = sign * (scale - scale.xreplace({x: end}))
        rate = factored(-sign * (weight - log(scale.diff(x))).diff(x) / scale.diff(x))
        endless = scale.xreplace({x: v.upper if lowest else v.lower}).is_infinite
        if endless and not holds(rate, x) and holds(rate, *one.tested):
            break
    else:
        return None
    extreme, total = (
        names.fresh(f"{x.name}_{'min' if lowest else 'max'}"),
        names.fresh(f"W_{x.name}"),
    )
    formula = (size * rate * scale.diff(x) * exp(-size * rate * excess)).xreplace({x: extreme})
    law = Density(replace(v, symbol=extreme), formula, Statement(extreme))
    return (
        _Part(law, x, "min" if lowest else "max"),
        _Part(
            _named(Gamma, total, size - 1, 1 / rate), sign * (scale - scale.xreplace({x: extreme}))
        ),
        "The extreme {0} and the total excess {1} over it are sufficient. They are independent, "
        "since an exponential law has no memory.",
    )


def _two_extremes(one: _Observation, names: SymbolTable) -> _Pair | None:
    """A flat density between two ends that move."""
    v, size = one.law.variable, one.size
    if holds(_log_density(one), x := v.symbol):
        return None
    least, most = names.fresh(f"{x.name}_min"), names.fresh(f"{x.name}_max")
    room = v.upper - least
    first = size * room ** (size - 1) / (v.upper - v.lower) ** size
    second = (size - 1) * (most - least) ** (size - 2) / room ** (size - 1)
    return (
        _Part(Density(replace(v, symbol=least), first, Statement(least)), x, "min"),
        _Part(Density(Variable(most, least, v.upper), second, Statement(most)), x, "max"),
        "The parameters move only the ends of the support, so the extremes {0} and {1} are "
        "sufficient.",
    )
