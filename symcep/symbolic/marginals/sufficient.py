"""From the law of one observation to the sufficient statistic of a sample, and its law."""

from dataclasses import replace

from sympy import Abs, Add, Expr, Function, S, Sum, Symbol, expand, log, oo, sqrt
from sympy.stats import Binomial, Gamma, NegativeBinomial, Normal, Poisson

from symcep.errors import ModelError
from symcep.symbolic.algebra import completed_square, factored, holds, substituted
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.declaration.laws import Density, read_law
from symcep.symbolic.declaration.problem import Data, Declaration, Hierarchy, SymbolTable
from symcep.symbolic.display import exponential
from symcep.symbolic.facts import Facts, sharpened
from symcep.symbolic.integration.cells import cells
from symcep.symbolic.integration.integrals import recognise
from symcep.symbolic.integration.kernels import KernelIntegral
from symcep.symbolic.integration.pieces import pieces
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.logform import collected, log_add, log_of
from symcep.symbolic.marginals.branches import branches
from symcep.symbolic.marginals.effect import with_free_parameters
from symcep.symbolic.marginals.joint import joint_terms
from symcep.symbolic.narrative import one_of
from symcep.symbolic.record import (
    Equation,
    Statement,
    Status,
    Step,
    SufficientStatistic,
    Topic,
    Variable,
)

_FAMILIES = "normal, gamma, Poisson, binomial or negative binomial"


def from_sample(problem: Declaration, domain: DesignDomain, names: SymbolTable) -> Declaration:
    """Replace the law of one observation by that of the sample's sufficient statistic."""
    size = problem.sample_size
    if size is None:
        return problem
    free, side, mapping = with_free_parameters(problem, domain, names)
    (branch,) = branches(side, free)
    if len(branch.laws) != 1:
        raise ModelError("the law of a Sample's observations may not hold another random variable")
    (one,) = branch.laws
    tested = [mapping[x] for x in problem.tested]
    t = names.fresh("T", "T_n")
    if holds(one.variable.lower, *tested) or holds(one.variable.upper, *tested):
        law, reduction, step = _extreme(one, tested, size, t, free.facts)
    else:
        law, reduction, step = _total(one, tested, size, t, free)
    back = {sharp: plain for plain, sharp in mapping.items() if plain in problem.tested}
    law, step = substituted((law, step), back)
    seen = reduction.observation
    ends = (
        -oo if holds(seen.lower, *tested) else seen.lower,
        oo if holds(seen.upper, *tested) else seen.upper,
    )
    if ends[0] is -oo and free.facts.is_nonnegative(seen.lower):
        ends = (S.Zero, ends[1])
    data = Data(t, t, (law,))
    null, alternative = (replace(s, data=data) for s in (problem.null, problem.alternative))
    return replace(
        problem,
        null=null,
        alternative=alternative,
        planning=alternative,
        sample_size=None,
        reduction=replace(reduction, observation=replace(seen, lower=ends[0], upper=ends[1])),
        steps=(*problem.steps, step),
    )


def _total(
    one: Density, tested: list[Symbol], size: Expr, t: Symbol, domain: DesignDomain
) -> tuple[Density, SufficientStatistic, Step]:
    x = one.symbol
    term, span = _natural_statistic(one, tested, domain.facts)
    kernel = kernel_of_term(one, term, span, domain)
    law = _law_of_sum(kernel, size, t) if kernel and kernel.log_share == 0 else None
    if kernel is None or law is None:
        raise ModelError(
            f"the sufficient statistic is the sum of {term}, but that is not {_FAMILIES}, so its "
            "sum has no law that symcep knows; declare the statistic's own law"
        )
    each = term.xreplace({x: Symbol(f"{x.name}_j")})
    text = (
        "The observations form an exponential family, so {0} is sufficient. One term has "
        f"{one_of(kernel.name)} law, and that family is closed under sums."
    )
    equations = (Equation(t, Sum(each, (Symbol("j"), 1, size))), *law_line(law))
    step = Step(Topic.STATISTIC, "sufficiency", text, (t,), equations, status=Status.PROVED)
    return law, SufficientStatistic(one.variable, term, "sum", size), step


def kernel_of_term(
    one: Density, term: Expr, span: Variable, domain: DesignDomain
) -> KernelIntegral | None:
    """The law of a function of one observation, if it is a kernel's."""
    facts, inner = domain.facts, Symbol("~x", real=True)
    y = replace(span, symbol=sharpened(span.symbol, facts.with_variables(span)))
    data = substituted(Data(y.symbol, term, (one,)), {one.symbol: inner})
    (branch,) = branches(Hierarchy(data, ()), domain)
    inside = facts.with_variables(y)
    try:
        found = cells([joint_terms(branch, [Term()], y, facts)], inside)
    except ModelError:
        # Its words would be about a change of variable that the user never made.
        return None
    return recognise(log_add(found[0].weights[0], inside), y, facts) if len(found) == 1 else None


def law_line(law: Density) -> tuple[Equation, ...]:
    said = law.statement
    return (Equation(law.symbol, Function(said.law)(*said.arguments), "~"),) if said.law else ()


def _natural_statistic(one: Density, tested: list[Symbol], facts: Facts) -> tuple[Expr, Variable]:
    """The function of an observation that the parameters multiply, made to start from 0."""
    x, v = one.symbol, one.variable
    inside = facts.with_variables(v)
    formula = one.formula.replace(lambda e: e.is_Piecewise, lambda e: e.args[0].expr)
    log_density = log_of(formula, inside)
    parts = set()
    for parameter in tested:
        score = expand(log_density.diff(parameter), log=False)
        varying = factored(Add(*(term for term in Add.make_args(score) if holds(term, x))))
        parts.add(varying.as_independent(x, as_Add=False)[1])
    term = parts.pop()
    if parts or holds(term, *tested) or not holds(term, x):
        raise ModelError(
            "the Sample has no single sufficient statistic: its law is not a one-parameter "
            f"exponential family in {', '.join(map(str, tested))}. Declare the law of a statistic"
        )
    y = Symbol("~term", real=True)
    if v.discrete or (term == x and v.lower in (0, -oo)):
        if term != x:
            raise ModelError(f"the sufficient statistic, the sum of {term}, is not a count")
        return x, replace(v, symbol=y)
    for inner in (x, log(x)):
        square = completed_square(term.xreplace({inner: y}), y)
        if square and not holds(square[1], x) and not inside.sign(inner - square[1]):
            return (inner - square[1]) ** 2, Variable(y, S.Zero, oo)
    way = inside.sign(term.diff(x))
    if not way:
        return term, Variable(y, S.Zero, oo)
    ends = [_limit(term, x, end, side * way) for side, end in ((-1, v.lower), (1, v.upper))][::way]
    if ends[0].is_infinite and ends[1].is_infinite:
        return term, Variable(y, -oo, oo)
    shifted = term - ends[0] if ends[1].is_infinite else ends[1] - term
    if all(isinstance(part.as_coeff_Mul()[1], log) for part in Add.make_args(shifted)):
        shifted = log(exponential(shifted)) if shifted.is_Add else shifted
    return shifted, Variable(y, S.Zero, ends[1] - ends[0] if ends[0].is_finite else oo)


def _limit(term: Expr, x: Symbol, end: Expr, towards: int) -> Expr:
    value = term.limit(x, end) if term.free_symbols == {x} else term.xreplace({x: end})
    return towards * oo if value.has(oo, -oo, S.ComplexInfinity, S.NaN) else value


def _law_of_sum(kernel: KernelIntegral, size: Expr, t: Symbol) -> Density | None:
    if not kernel.parameters:
        return None
    first, second = kernel.parameters[0], factored(kernel.parameters[-1])
    # SymPy checks a law's arguments, so it is given plain symbols, and the real ones afterwards.
    a, b = Symbol("~a", positive=True, integer=True), Symbol("~b", positive=True)
    if kernel.name == "normal":
        return read_law(Normal(t, a, b)).at({a: size * first, b: sqrt(size) * second})
    family, scaled = {
        "gamma": (Gamma(t, a, b), 1 / second),
        "exponential": (Gamma(t, a, b), 1 / second),
        "Poisson": (Poisson(t, a), second),
        "binomial": (Binomial(t, a, b), second),
        "geometric": (NegativeBinomial(t, a, b), 1 - second),
        "negative binomial": (NegativeBinomial(t, a, b), 1 - second),
    }[kernel.name]
    law = read_law(family).at({a: size * first, b: factored(scaled)})
    start = size * kernel.origin
    if start == 0:
        return law
    v = law.variable
    moved = replace(v, lower=v.lower + start, upper=v.upper + start)
    return Density(moved, law.formula.xreplace({t: t - start}), Statement(t))


def _extreme(
    one: Density, tested: list[Symbol], size: Expr, t: Symbol, facts: Facts
) -> tuple[Density, SufficientStatistic, Step]:
    """A support that moves with the parameter: the observation nearest that end is sufficient."""
    x, v, formula = one.symbol, one.variable, one.formula
    term = x
    if v.lower == -v.upper and not v.discrete:
        half = replace(v, lower=S.Zero)
        known = facts.with_variables(half)
        if pieces(formula, x, known) == pieces(formula.xreplace({x: -x}), x, known):
            term, v, formula = Abs(x), half, 2 * formula
    inside = facts.with_variables(v)
    found = pieces(formula, x, inside)
    weight = log_of(found[0].factors[0], inside)
    largest = holds(v.upper, *tested)
    splits = not any(holds(factored(weight.diff(x)), p) for p in tested)
    span = replace(v, upper=t) if largest else replace(v, lower=t)
    kernel = recognise(weight, span, facts.with_variables(replace(v, symbol=t)))
    both = largest and holds(v.lower, *tested)
    if both or v.discrete or len(found) > 1 or not splits or kernel is None:
        raise ModelError(
            "the Sample's support moves with the parameter, but no single extreme of it is "
            "sufficient with a law in closed form; declare the law of a statistic"
        )
    others = (size - 1) * (kernel.log_total + kernel.log_share)
    formula = size * exponential(collected(others + weight.xreplace({x: t})))
    operation = "max" if largest else "min"
    equations = (Equation(t, Function(operation)(term.xreplace({x: Symbol(f"{x.name}_j")}))),)
    text = "The parameter moves one end of the support, so the extreme {0} is sufficient."
    step = Step(Topic.STATISTIC, "sufficiency", text, (t,), equations, status=Status.PROVED)
    law = Density(replace(v, symbol=t), formula, Statement(t))
    return law, SufficientStatistic(one.variable, term, operation, size), step
