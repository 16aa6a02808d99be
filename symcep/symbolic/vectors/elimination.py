"""The joint density of a vector statistic, with its arrays of parameters integrated out.

An array of independent parameters leaves by a kernel of one variable, element by element, and a
vector of probabilities by the Dirichlet kernel. What remains is a sum of ordinary terms.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sympy import Add, Basic, Expr, S, Symbol, log

from symcep.errors import ModelError
from symcep.joint import JOINT_LAWS
from symcep.symbolic.algebra import holds, substituted
from symcep.symbolic.declaration.laws import Density
from symcep.symbolic.declaration.problem import Fixed
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.integrals import recognise
from symcep.symbolic.integration.terms import Term, products, sharp
from symcep.symbolic.logform import collected, log_gamma, separate, split
from symcep.symbolic.marginals.branches import Branch, law_terms
from symcep.symbolic.marginals.prior import JointPrior
from symcep.symbolic.posterior.naming import law_of
from symcep.symbolic.record import Statement, Variable
from symcep.symbolic.vectors.arrays import Arrays, Layers, added, monomials
from symcep.symbolic.vectors.reading import is_array_law, sum_of
from symcep.symbolic.vectors.record import Axes

# The laws of the members of a joint law, or one law of any other kind.
Group = tuple[Density, ...]


@dataclass(frozen=True)
class Removal:
    """One use of a kernel, and the law of its variables given the statistic and later ones."""

    kernel: str
    symbols: tuple[Symbol, ...]
    conditional: tuple[Statement, ...]


@dataclass(frozen=True)
class Joint:
    """A term of the joint density, whose variables are single numbers, times some layers."""

    term: Term
    layers: Layers
    removals: tuple[Removal, ...] = ()


class SymmetricPrior(JointPrior):
    """Knows that of two independent numbers with one continuous law, either is as often larger."""

    def normaliser(self, branch: Branch, index: int) -> Expr:
        cut, laws = branch.cuts[index].condition, {law.symbol: law for law in branch.priors}
        alone = len(self.branches) == len(branch.cuts) == 1 and hasattr(cut, "gts")
        if alone and cut.gts in laws and cut.lts in laws and not laws[cut.gts].variable.discrete:
            twin = substituted(laws[cut.gts], {cut.gts: cut.lts})
            if twin == laws[cut.lts]:
                return -log(2)
        return super().normaliser(branch, index)


def groups_of(laws: Iterable[Density]) -> list[Group]:
    """The laws, with the members of each listed joint law together."""
    found: dict[Basic, Group] = {}
    for law in laws:
        said = law.statement
        key = said.arguments[-1] if said.law in JOINT_LAWS and not is_array_law(said) else None
        found[key or law.symbol] = (*found.get(key or law.symbol, ()), law)
    return list(found.values())


def across(group: Group, values: Iterable[Expr], arrays: Arrays) -> tuple[Expr, Axes]:
    """The sum of a value for each cell of a joint law, and the axes that this sum has."""
    axes = arrays.shape(group[0].symbol)
    if is_array_law(group[0].statement):
        return arrays.total(Add(*values), axes[-1:]), axes[:-1]
    return Add(*values), axes


def is_plain(law: Density, arrays: Arrays) -> bool:
    """Whether this is the law of one number by itself."""
    return not arrays.shape(law.symbol) and law.statement.law not in JOINT_LAWS


def plain_prior(found: Sequence[Branch], arrays: Arrays, design: Facts) -> JointPrior:
    """The prior of the parameters that are single numbers."""

    def narrowed(branch: Branch) -> Branch:
        kept = [law for law in branch.priors if is_plain(law, arrays)]
        gone = {law: Fixed(law.symbol, law.symbol) for law in branch.priors if law not in kept}
        for law in (law for law in kept if law.parents & {other.symbol for other in gone}):
            raise ModelError(f"the prior of {law.symbol} may not hold part of a Dirichlet law")
        picks = tuple((weight, substituted(item, gone)) for weight, item in branch.picks)
        boxes = tuple(branch.box(law.symbol) for law in kept)
        return Branch(branch.path, picks, replace(branch.data, laws=()), tuple(kept), boxes)

    return SymmetricPrior([narrowed(branch) for branch in found], design)


def joint_density(
    branch: Branch,
    prior: list[Term],
    components: Sequence[Variable],
    arrays: Arrays,
    design: Facts,
) -> list[Joint]:
    """The plain parameters' prior times every other law of a branch, with nothing integrated."""
    ranges = {v.symbol: v for v in (*branch.boxes, *components)}
    terms, layers = prior, []
    joint = (law for law in branch.priors if not is_plain(law, arrays))
    inside = arrays.facts.with_variables(*(ranges[law.symbol] for law in joint))
    for group in groups_of(branch.laws):
        for law in group:
            if law in branch.priors and is_plain(law, arrays):
                continue
            own = law_terms(law, ranges[law.symbol], branch.region(law, design))
            own = [replace(term, variables=term.variables[1:]) for term in own]
            if is_plain(law, arrays):
                terms = products(terms, own, inside)
            elif len(own) > 1 or own[0].variables or own[0].constraints:
                raise ModelError(
                    f"the law of the array {law.symbol} must be one formula, on a range that only "
                    "the design sets"
                )
            else:
                layers.append(arrays.layered(own[0].weight, arrays.shape(law.symbol)))
        if group[0].statement.law in JOINT_LAWS:
            layers.append(_shared_factor(group, arrays))
    return [Joint(term, added(*layers)) for term in terms]


def _shared_factor(group: Group, arrays: Arrays) -> Layers:
    """The part of a joint law's constant that belongs to no one cell."""
    said = group[0].statement
    if said.law == "Multinomial":
        return arrays.layered(log_gamma(sum_of(said) + 1), arrays.shape(group[0].symbol)[:-1])
    total, axes = across(group, (law.statement.arguments[0] for law in group), arrays)
    return arrays.layered(log_gamma(total), axes)


def eliminated(joint: Joint, branch: Branch, arrays: Arrays) -> Joint:
    """Integrate out the arrays and the Dirichlet laws, and leave the layers free of parameters."""
    inner = [g for g in groups_of(branch.priors) if not is_plain(g[0], arrays)]
    symbols = [law.symbol for group in inner for law in group]
    unknown = [law.symbol for law in branch.priors]
    moved = [factor for factor in joint.term.factors if holds(factor, *symbols)]
    if any(holds(edge, *symbols) for edge in joint.term.constraints):
        raise ModelError("no support or inequality may hold part of a Dirichlet law")
    layers, removals = added(joint.layers, {(): Add(*moved)}), []
    facts = arrays.facts.with_variables(*(branch.box(x) for x in unknown))
    # The most axes go first, and among equals the last in ancestral order.
    for group in sorted(inner, key=lambda g: len(arrays.shape(g[0].symbol)))[::-1]:
        own = [law.symbol for law in group]
        weight, layers = _taken_out(layers, own, arrays.shape(own[0]), arrays, unknown)
        rule = _dirichlet if group[0].statement.law == "Dirichlet" else _elementwise
        result, removal = rule(weight, group, arrays, arrays.with_totals(facts))
        layers = added(layers, result)
        removals.append(removal)
    weight, layers = _taken_out(layers, unknown, (), arrays, unknown)
    kept = (factor for factor in joint.term.factors if factor not in moved)
    term = replace(joint.term, factors=(*kept, weight + layers.pop((), S.Zero)))
    return Joint(sharp(term, arrays.with_totals(arrays.facts))[0], layers, tuple(removals))


def _taken_out(
    layers: Layers, symbols: list[Symbol], axes: Axes, arrays: Arrays, unknown: list[Symbol]
) -> tuple[Expr, Layers]:
    """The terms that hold the symbols, summed down to one element of these axes; and the rest."""
    weight, rest = [], []
    for own, formula in layers.items():
        extra = set(own) - set(axes)
        terms = monomials(formula, multiplied_out=bool(extra) and holds(formula, *symbols))
        rest.append(arrays.layered(Add(*(x for x in terms if not holds(x, *symbols))), own))
        weight += [arrays.total(term, extra, unknown) for term in terms if holds(term, *symbols)]
    return collected(Add(*weight)), added(*rest)


def _elementwise(
    weight: Expr, group: Group, arrays: Arrays, facts: Facts
) -> tuple[Layers, Removal]:
    over = group[0].variable
    constant, varying = separate(weight, over.symbol)
    kernel = recognise(varying, over, facts, hopeful=True)
    if kernel is None:
        raise ModelError(
            f"no rule integrates out the array {over.symbol}; give it a conjugate prior, or list "
            "its elements as separate symbols"
        )
    result = constant + kernel.log_total + kernel.log_share
    removal = Removal(kernel.name, (over.symbol,), law_of(Term((weight,)), over, facts))
    return arrays.layered(result, arrays.shape(over.symbol)), removal


def _dirichlet(weight: Expr, group: Group, arrays: Arrays, facts: Facts) -> tuple[Layers, Removal]:
    """∫ Π p**(a − 1) over probabilities that add up to 1 is Π Γ(a)/Γ(Σ a)."""
    cells, logs = [law.symbol for law in group], split(weight)[0]
    shapes = [logs.get(log(p), S.Zero) + 1 for p in cells]
    rest = collected(weight - Add(*((a - 1) * log(p) for a, p in zip(shapes, cells, strict=True))))
    if holds(Add(rest, *shapes), *cells):
        raise ModelError(
            f"the Dirichlet kernel does not fit in {', '.join(map(str, cells))}: the data's law "
            "must hold each probability only as a power, and not as in 1 - p"
        )
    total, outer = across(group, shapes, arrays)
    result = added(
        arrays.layered(rest + Add(*map(log_gamma, shapes)), arrays.shape(cells[0])),
        arrays.layered(-log_gamma(total), outer),
    )
    said = (law.statement for law in group)
    named = (replace(s, arguments=(a, s.arguments[-1])) for s, a in zip(said, shapes, strict=True))
    return result, Removal("Dirichlet", tuple(cells), tuple(named))
