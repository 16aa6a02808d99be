"""Each sample in a vector model as the laws of its one or two sufficient statistics."""

from dataclasses import replace

from sympy import Expr, S, Sum, Symbol, log, oo, sqrt
from sympy.stats import Gamma, Normal

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds, substituted
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.declaration.laws import Density, read_law
from symcep.symbolic.declaration.problem import Data, Declaration, Hierarchy, SymbolTable
from symcep.symbolic.marginals.branches import branches
from symcep.symbolic.marginals.effect import with_free_parameters
from symcep.symbolic.marginals.sufficient import from_sample, kernel_of_term, law_line
from symcep.symbolic.record import Equation, Status, Step, SufficientStatistic, Topic, Variable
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
        own, rules, step = _normal_pair(alone, domain, names) or _single(alone, domain, names)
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
    return _normal_kernel(problem, domain, names) is not None


def _single(alone: Declaration, domain: DesignDomain, names: SymbolTable) -> _Reduced:
    reduced = from_sample(alone, domain, names)
    assert reduced.reduction is not None
    (law,), x = reduced.null.data.laws, alone.planning.data.statistic
    law, step = substituted((law, reduced.steps[-1]), {law.symbol: names.fresh(f"T_{x.name}")})
    return [law], [reduced.reduction], step


def _normal_kernel(
    alone: Declaration, domain: DesignDomain, names: SymbolTable
) -> tuple[Variable, Expr, Expr, Expr] | None:
    """An observation, its function that is normal, and that law's unknown mean and deviation."""
    free, side, mapping = with_free_parameters(alone, domain, names)
    (branch,) = branches(side, free)
    one, tested = branch.laws[-1], [mapping[x] for x in alone.tested]
    v, back = one.variable, {mapping[x]: x for x in alone.tested}
    if len(branch.laws) > 1 or v.discrete or v.upper != oo or v.lower not in (-oo, 0):
        return None
    term = log(v.symbol) if v.lower == 0 else v.symbol
    kernel = kernel_of_term(one, term, Variable(Symbol("~term", real=True), -oo, oo), free)
    if kernel and kernel.name == "normal" and all(holds(x, *tested) for x in kernel.parameters):
        mean, deviation = substituted(kernel.parameters, back)
        return v, term, mean, deviation
    return None


def _normal_pair(alone: Declaration, domain: DesignDomain, names: SymbolTable) -> _Reduced | None:
    """The mean, and the sum of squares about it, which keep their digits as Σx and Σx² do not."""
    if (found := _normal_kernel(alone, domain, names)) is None:
        return None
    (observation, term, mean, deviation), size = found, alone.sample_size
    assert size is not None
    x = observation.symbol
    average = names.fresh(f"{x.name}bar" if term == x else f"M_{x.name}")
    squares = names.fresh(f"W_{x.name}")
    domain.require(size - 1, about=squares)
    # SymPy checks a law's arguments, so it is given plain symbols, and the real ones afterwards.
    a, b = Symbol("~a", positive=True), Symbol("~b", positive=True)
    laws = [
        read_law(Normal(average, a, b)).at({a: mean, b: deviation / sqrt(size)}),
        read_law(Gamma(squares, a, b)).at({a: (size - 1) / S(2), b: 2 * deviation**2}),
    ]
    terms = term / size, (term - average) ** 2
    each, over = {x: Symbol(f"{x.name}_j")}, (Symbol("j"), 1, size)
    equations = (
        Equation(average, Sum(term.xreplace(each), over) / size),
        Equation(squares, Sum(terms[1].xreplace(each), over)),
        *(line for law in laws for line in law_line(law)),
    )
    text = (
        "Each {0} is normal, so the mean {1} and the sum of squares {2} are sufficient. They are "
        "independent, by Cochran's theorem."
    )
    shown = (term.xreplace(each), average, squares)
    step = Step(Topic.STATISTIC, "sufficiency", text, shown, equations, status=Status.PROVED)
    return laws, [SufficientStatistic(observation, part, "sum", size) for part in terms], step
