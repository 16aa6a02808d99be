"""The law of the statistic given its value in a larger study, which is free of the parameter.

Each rule recognises a family in which the parameter only tilts a running total. The total is then
sufficient, so given a later total the earlier one has the same law under every hypothesis.
"""

from collections.abc import Sequence

from sympy import Abs, Expr, S, Symbol, sqrt

from symcep.symbolic import budget
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.declaration.laws import Density
from symcep.symbolic.declaration.problem import Declaration, Fixed, SymbolTable
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.integrals import recognise
from symcep.symbolic.integration.kernels import KernelIntegral
from symcep.symbolic.logform import log_of
from symcep.symbolic.marginals.branches import branches
from symcep.symbolic.marginals.effect import with_free_parameters
from symcep.symbolic.record import BackwardLaw

_COUNTS = ("binomial", "Poisson", "negative binomial")
_SAME_FAMILY = {"exponential": "gamma", "geometric": "negative binomial"}
_NORMAL, _GAMMA = Symbol("~Z", real=True), Symbol("~G", positive=True)


@budget.optional
def backward_laws(
    problem: Declaration, domain: DesignDomain, names: SymbolTable
) -> tuple[BackwardLaw, ...] | None:
    """The statistic's backward law, if a rule finds one. Only sequential tests need it."""
    if problem.planning.data != problem.null.data:
        return None
    free, side, mapping = with_free_parameters(problem, domain, names)
    (branch,) = branches(side, free)
    kernels = {law.symbol: _kernel(law, free.facts) for law in branch.laws}
    null = {mapping[x]: problem.null.choices[x].only for x in problem.tested}
    values = {x: fixed.value if isinstance(fixed, Fixed) else x for x, fixed in null.items()}
    if branch.data.expression.is_number:
        found = _independent_counts(branch.laws, kernels, values)
        priors = (x.parents for side in (problem.null, problem.alternative) for x in side.items)
        in_priors = {x.name for x in set().union(*priors)}
        if any(x.name in in_priors for law in found for x in law.information.free_symbols):
            return None
    else:
        law = _law(branch.data.expression, kernels, values, free.facts)
        found = (law,) if law else ()
    known = set(domain.facts.order)
    return found if all(f.free_symbols <= known for x in found for f in x.formulas) else None


def _independent_counts(
    laws: Sequence[Density], kernels: dict[Symbol, KernelIntegral | None], null: dict[Symbol, Expr]
) -> tuple[BackwardLaw, ...]:
    """The components of a vector go back one by one, if none depends on another."""
    if len(laws) < 2 or any(law.parents & set(kernels) for law in laws):
        return ()
    found = [_count(kernels[law.symbol], null) for law in laws]
    return tuple(filter(None, found)) if all(found) else ()


def _count(kernel: KernelIntegral | None, null: dict[Symbol, Expr]) -> BackwardLaw | None:
    if kernel is None or (name := _family(kernel)) not in _COUNTS or kernel.origin != 0:
        return None
    size = kernel.parameters[0]
    fixed = name == "Poisson" or not holds(size, *null)
    return BackwardLaw(name, _size_factor(size, null)) if fixed else None


def _family(kernel: KernelIntegral) -> str:
    return _SAME_FAMILY.get(kernel.name, kernel.name)


def _kernel(law: Density, facts: Facts) -> KernelIntegral | None:
    formula = law.formula.replace(lambda e: e.is_Piecewise, lambda e: e.args[0].expr)
    kernel = recognise(log_of(formula, facts.with_variables(law.variable)), law.variable, facts)
    return kernel if kernel and kernel.parameters and kernel.log_share == 0 else None


def _law(
    statistic: Expr,
    kernels: dict[Symbol, KernelIntegral | None],
    null: dict[Symbol, Expr],
    facts: Facts,
) -> BackwardLaw | None:
    """Write the statistic in standard variables, and see how the tested parameters enter."""
    families: dict[str, Expr] = {}
    for x, kernel in kernels.items():
        if kernel is None or (name := _family(kernel)) in families:
            return None
        if name in _COUNTS:
            return _count(kernel, null) if statistic == x and len(kernels) == 1 else None
        first, second = kernel.parameters[0], kernel.parameters[-1]
        families[name] = first
        standard = first + second * _NORMAL if name == "normal" else kernel.origin + _GAMMA / second
        statistic = statistic.xreplace({x: standard})

    if set(families) == {"gamma"}:
        line = coefficients(statistic, _GAMMA, 1)
        if not line or not facts.is_positive(line[1]):
            return None
        return BackwardLaw("gamma", families["gamma"], line[0], factored(line[1].xreplace(null)))
    studentised = set(families) == {"normal", "gamma"}
    if studentised:
        statistic = facts.tidy(statistic * sqrt(2 * _GAMMA))
    line = coefficients(statistic, _NORMAL, 1)
    if not line or line[1] == 0 or not (studentised or set(families) == {"normal"}):
        return None
    centre = S.Zero if studentised else factored(line[0].xreplace(null))
    information = _size_factor(facts.tidy((line[0] - centre) / line[1]), null) ** 2
    scale = Abs(facts.tidy(line[1]))
    if studentised:
        return BackwardLaw("Student", information, centre, scale, factored(2 * families["gamma"]))
    return BackwardLaw("normal", information, centre, scale)


def _size_factor(formula: Expr, tested: dict[Symbol, Expr]) -> Expr:
    """The factor that is free of the tested parameters."""
    return factored(formula).as_independent(*tested, as_Add=False)[0]
