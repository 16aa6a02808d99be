"""From normal samples and a statistic in their summaries to normal and χ² laws."""

from dataclasses import replace
from itertools import combinations

from sympy import Eq, Expr, Function, S, Sum, Symbol, default_sort_key, sqrt
from sympy.stats import ChiSquared, Nakagami, Normal, Poisson

from symcep.errors import ModelError
from symcep.model import GrandMean, GroupMean, OverGroups, Summary, WithinSquares
from symcep.symbolic.algebra import completed_square, factored, holds, substituted
from symcep.symbolic.declaration.laws import Density, read_law
from symcep.symbolic.declaration.problem import (
    Choice,
    Data,
    Declaration,
    Fixed,
    Hierarchy,
    SymbolTable,
    Truncation,
)
from symcep.symbolic.record import Equation, Statement, Status, Step, Topic

_NORMAL, _CHI_SQUARED = Function("Normal"), Function("ChiSquared")


def from_summaries(problem: Declaration, names: SymbolTable) -> Declaration:
    """Replace each summary of a normal sample by independent normal and χ² variables."""
    data = problem.null.data
    summaries = data.expression.atoms(Summary)
    samples = sorted({summary.args for summary in summaries}, key=default_sort_key)
    if not samples:
        return problem
    observed = {law.symbol: law for law in data.laws}
    if any(observed[x].statement.law != "Normal" for x, _, _ in samples):
        raise ModelError(
            "only a normal Sample has summaries; pass another Sample as `data` itself, and symcep "
            "finds its sufficient statistic"
        )
    spreads = {observed[x].statement.arguments[1] for x, _, _ in samples}
    positive = {s: Symbol(s.name, positive=True) for s in spreads if s in problem.nuisance}
    problem = substituted(problem, positive)
    laws = {law.symbol: law for law in problem.null.data.laws}
    counts = tuple(count for _, size, groups in samples for count in (size, groups))
    shown = _shown(problem, [(laws[x], size, groups) for x, size, groups in samples], names)
    problem = replace(problem, counts=counts, statements=(shown, *problem.statements[1:]))
    if all(groups == 1 for _, _, groups in samples):
        return _single_groups(problem, [(laws[x], size) for x, size, _ in samples], names)
    if len(samples) > 1:
        raise ModelError("a statistic may use several single-group Samples, or one with groups")
    ((x, size, groups),) = samples
    return _several_groups(problem, laws[x], size, groups, names)


def _letters(x: Symbol, groups: Expr) -> tuple[Symbol, Symbol, Symbol]:
    """The symbols shown for a group's mean, the grand mean, and the within sum of squares."""
    mean = Symbol(f"{x.name}bar" if groups == 1 else f"{x.name}bar_i")
    return mean, Symbol(f"{x.name}bar"), Symbol(f"W_{x.name}")


def _written(formula: Expr, groups: Expr) -> Expr:
    index = Symbol("i")
    for kind, place in ((GroupMean, 0), (GrandMean, 1), (WithinSquares, 2)):
        formula = formula.xreplace(
            {s: _letters(s.args[0], s.args[2])[place] for s in formula.atoms(kind)}
        )
    return formula.replace(OverGroups, lambda t: t if groups == 1 else Sum(t, (index, 1, groups)))


def _shown(
    problem: Declaration, samples: list[tuple[Density, Expr, Expr]], names: SymbolTable
) -> tuple[Statement, ...]:
    data, groups = problem.null.data, samples[0][2]
    lines = []
    for law, size, _ in samples:
        j, i = Symbol("j"), Symbol("i")
        each = Symbol(f"{law.symbol.name}_j" if groups == 1 else f"{law.symbol.name}_ij")
        mean, _, within = _letters(law.symbol, groups)
        note = "independently" + ("" if groups == 1 else ", with one mean for each group")
        lines.append(replace(law.statement, subject=each, note=note))
        if any(s.args[0] == law.symbol for s in data.expression.atoms(WithinSquares)):
            squares = Sum((each - mean) ** 2, (j, 1, size), *[(i, 1, groups)] * (groups != 1))
            lines.append(Statement(Eq(within, squares, evaluate=False)))
    definition = Eq(data.statistic, _written(data.expression, groups), evaluate=False)
    return (*lines, Statement(definition))


def _other_laws(data: Data, observed: list[Density]) -> list[Density]:
    return [law for law in data.laws if law not in observed]


def _within_step(v: Symbol, within: Symbol, sd: Expr, df: Expr) -> Step:
    return Step(
        Topic.STATISTIC,
        "Cochran's theorem",
        "The sum of squares {0} is a scaled chi-squared variable, independent of the sample means.",
        (within,),
        (Equation(v, within / sd**2), Equation(v, _CHI_SQUARED(df), "~")),
        status=Status.PROVED,
    )


def _single_groups(
    problem: Declaration, samples: list[tuple[Density, Expr]], names: SymbolTable
) -> Declaration:
    data = problem.null.data
    expression = data.expression.replace(OverGroups, lambda term: term)
    laws, steps, freedom = _other_laws(data, [law for law, _ in samples]), [], {}
    for law, size in samples:
        (mean, sd), key = law.statement.arguments, (law.symbol, size, 1)
        letters = _letters(law.symbol, S.One)
        if expression.has(GroupMean(*key), GrandMean(*key)):
            z = names.fresh("Z", "Z_2")
            value = mean + sd * z / sqrt(size)
            expression = expression.xreplace({GroupMean(*key): value, GrandMean(*key): value})
            laws.append(read_law(Normal(z, 0, 1)))
            equations = (Equation(letters[0], value), Equation(z, _NORMAL(0, 1), "~"))
            text = "The mean of a normal sample is normal."
            steps.append(
                Step(
                    Topic.STATISTIC, "normal mean", text, equations=equations, status=Status.PROVED
                )
            )
        if expression.has(WithinSquares(*key)):
            v = names.fresh("V", "V_2", positive=True)
            expression = expression.xreplace({WithinSquares(*key): sd**2 * v})
            freedom[v] = size - 1
            steps.append(_within_step(v, letters[2], sd, size - 1))
    # χ² variables that appear only through their sum are one χ² variable.
    for first, second in combinations(list(freedom), 2):
        pooled = factored(expression.xreplace({first: first - second}))
        if first in freedom and second in freedom and not holds(pooled, second):
            expression = expression.xreplace({second: S.Zero})
            freedom[first] += freedom.pop(second)
    laws += [read_law(ChiSquared(v, df)) for v, df in freedom.items()]
    data = Data(data.statistic, expression, tuple(laws))
    null, alternative = (replace(s, data=data) for s in (problem.null, problem.alternative))
    return replace(
        problem, null=null, alternative=alternative, planning=alternative, steps=tuple(steps)
    )


def _several_groups(
    problem: Declaration, law: Density, size: Expr, groups: Expr, names: SymbolTable
) -> Declaration:
    data, key = problem.null.data, (law.symbol, size, groups)
    mean, sd = law.statement.arguments
    sums, between = data.expression.atoms(OverGroups), Symbol("~mean", real=True)
    square = len(sums) == 1 and completed_square(
        next(iter(sums)).args[0].xreplace({GroupMean(*key): between}), between
    )
    total = next(iter(sums), S.Zero)
    rest = data.expression.xreplace({total: between})
    if not square or square[2] != 0 or rest.has(GroupMean, GrandMean) or problem.tested != (mean,):
        raise ModelError(
            "with several groups, the tested parameter must be the mean, and the statistic may use "
            "`within_squares` and one `sum_over_groups` of (mean - centre)**2, where the centre "
            "is a constant or `grand_mean`"
        )
    scale, centre, _ = square
    centred = centre == GrandMean(*key)
    df = groups - 1 if centred else groups
    u, v = names.fresh("U", positive=True), names.fresh("V", positive=True)
    letters = _letters(law.symbol, groups)
    steps = []
    others = _other_laws(data, [law])
    if rest.has(WithinSquares):
        others.append(read_law(ChiSquared(v, groups * (size - 1))))
        steps.append(_within_step(v, letters[2], sd, groups * (size - 1)))

    def data_with(variance: Expr, *laws: Density) -> Data:
        values = {between: scale * variance * u, WithinSquares(*key): sd**2 * v}
        return Data(data.statistic, factored(rest.xreplace(values)), (*others, *laws))

    sides, spreads = [], []
    for side, label in ((problem.null, "H_0"), (problem.alternative, "H_1")):
        middle, spread = _law_of_means(side, mean)
        if not centred and factored(middle - centre) != 0:
            raise ModelError(f"the group means must be centred at {centre} under both hypotheses")
        variance = factored(spread + sd**2 / size)
        items = tuple(item for item in side.items if item != side.choices[mean])
        sides.append(Hierarchy(data_with(variance, read_law(ChiSquared(u, df))), items))
        spreads.append(spread)
        text = (
            "Under {0} the sample means are independent and normal, as each group's mean "
            "integrates out by the normal kernel. Their sum of squares is a scaled chi-squared."
        )
        equations = (
            Equation(letters[0], _NORMAL(middle, sqrt(variance)), "~"),
            Equation(u, _written(total, groups) / (scale * variance)),
            Equation(u, _CHI_SQUARED(df), "~"),
        )
        steps.append(
            Step(
                Topic.STATISTIC,
                "sum of squares",
                text,
                (Symbol(label),),
                equations,
                status=Status.PROVED,
            )
        )

    # At given means the sum of squares is noncentral: a Poisson mixture of central χ² laws. The
    # effect is the root mean square of the standardised means, so its prior is a scaled χ law.
    effect, j = names.fresh("delta"), names.fresh("j", "J")
    noncentral = (
        read_law(Poisson(j, size * groups * effect**2 / 2)),
        read_law(ChiSquared(u, df + 2 * j)),
    )
    planning = Hierarchy(data_with(sd**2 / size, *noncentral), sides[1].items)
    if spreads[1] != 0:
        prior = read_law(Nakagami(effect, df / 2, factored(df * spreads[1] / (groups * sd**2))))
        planning = replace(planning, items=(Choice(((S.One, prior),)), *planning.items))
        steps.append(_effect_step(effect, mean, None if centred else centre, sd, groups))
    return replace(
        problem,
        null=sides[0],
        alternative=sides[1],
        planning=planning,
        tested=(effect,) if spreads[1] != 0 else (),
        null_value=S.Zero if spreads[0] == 0 else None,
        steps=tuple(steps),
    )


def _effect_step(effect: Symbol, mean: Symbol, centre: Expr | None, sd: Expr, groups: Expr) -> Step:
    """What the effect is. With no `centre`, the true means are taken about their average."""
    each = Symbol(f"{mean.name}_i")
    about = Symbol(f"{mean.name}bar") if centre is None else centre
    size = sqrt(Sum((each - about) ** 2, (Symbol("i"), 1, groups)) / groups) / sd
    text = "The effect {0} is the root mean square of the groups' true means {1}, standardised"
    text += " about their average {2}." if centre is None else "."
    return Step(
        Topic.STATISTIC,
        "effect size",
        text,
        (effect, each, about),
        (Equation(effect, size),),
        status=Status.PROVED,
    )


def _law_of_means(side: Hierarchy, mean: Symbol) -> tuple[Expr, Expr]:
    """The centre and the variance that a hypothesis gives to each group's mean."""
    prior = side.choices[mean].only
    if not any(isinstance(item, Truncation) and holds(item.condition, mean) for item in side.items):
        if isinstance(prior, Fixed):
            return prior.value, S.Zero
        if prior and prior.statement.law == "Normal":
            return prior.statement.arguments[0], prior.statement.arguments[1] ** 2
    raise ModelError(
        "with several groups, each hypothesis must fix the means or give them an untruncated "
        "normal prior, whose variance may have a prior of its own"
    )
