"""The opening of a document: the model as it was declared, and its symbols."""

from sympy import Basic, Eq, S, Symbol

from symcep.emit.documents import laws
from symcep.emit.documents.blocks import (
    Block,
    Code,
    Formula,
    Heading,
    Paragraph,
    Table,
    Words,
    listed,
    say,
)
from symcep.emit.documents.layout import LINE, Math, atom, bracketed, gap, joined
from symcep.emit.documents.printer import RELATIONS
from symcep.emit.documents.survey import components, statements
from symcep.emit.documents.typesetter import Page
from symcep.joint import JOINT_LAWS
from symcep.symbolic.record import ScalarRecord, Statement, Variable
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord
from symcep.symbolic.vectors.steps import by_rows, indices, statistic_of, whole

# Laws that need brackets as parts of a mixture.
_WORDY = (None, "Mixture", "density", "probability", "Posterior")


def declaration(record: AnyRecord, page: Page) -> list[Block]:
    """The data, the two hypotheses, and the table of symbols."""
    t = page.inline(statistic_symbol(record))
    blocks: list[Block] = [Heading("The model")]
    for lead, lines in (
        (say("The test is based on the statistic {0}, where", t), record.data),
        (say("Under the null hypothesis $H_0$,"), record.null.statements),
        (say("Under the alternative $H_1$,"), record.alternative.statements),
    ):
        shown = (by_rows(s, record) if isinstance(record, VectorRecord) else s for s in lines)
        rows = [_statement(statement, page) for statement in shown]
        blocks += [Paragraph(lead), page.display(rows, numbered=False)]
        if news := page.news():
            blocks.append(Paragraph(say("where {0}.", news)))
    notes = _about_arrays(record, page) if isinstance(record, VectorRecord) else []
    if any(s.law == "Normal" for s in statements(record)):
        notes.append(say(r"The arguments of $\mathrm{N}$ are the mean and the variance."))
    if record.null.averaged:
        notes.append(
            say(
                "The null hypothesis is composite and is averaged over its prior, so the Type I"
                " error below is a prior average, not a bound at each null value."
            )
        )
    if notes:
        blocks.append(Paragraph(listed(notes, " ", " ")))
    blocks.append(_symbols(record, page))
    if shared := [c for c in record.conditions if len(c.free_symbols) != 1]:
        relations = listed([(page.inline(condition),) for condition in shared])
        blocks.append(Paragraph(say("The design must also satisfy {0}.", relations)))
    return blocks


def statistic_symbol(record: AnyRecord) -> Basic:
    """The statistic as a whole."""
    return statistic_of(record) if isinstance(record, VectorRecord) else record.statistic.symbol


def _about_arrays(record: VectorRecord, page: Page) -> list[Words]:
    notes = [say("Each law is conditional on the symbols in it, and independent of the rest.")]
    if record.axes:
        runs = (
            Variable(i, S.One, x.length, True)
            for i, x in zip(indices(record), record.axes, strict=True)
        )
        ranges = listed([(Formula(_range(run, page).tex),) for run in runs])
        notes.append(say("Each line holds for every value of its indices, {0}.", ranges))
    if record.axes and any(s.law in JOINT_LAWS for s in statements(record)):
        dot = " A dot stands for all the values of an index." * (len(record.axes) > 1)
        notes.append(say(f"One number in a Dirichlet law serves every cell.{dot}"))
    design = {parameter.symbol for parameter in record.parameters}
    for fixed in (fixed for fixed in record.sums if fixed.members[0] in design):
        shares = page.inline(whole(fixed.members[0], record))
        notes.append(say("The probabilities {0} add up to 1.", shares))
    return notes


def _statement(statement: Statement, page: Page) -> tuple[Math, Math]:
    subject = statement.subject
    if statement.law is not None:
        left, right = page.math(subject), atom("∼ ") + _law(statement, page)
    else:
        left, right = page.sides(subject)
    if statement.note:
        words = (atom(rf"\text{{{word}}}") for word in statement.note.split())
        right += gap(r"\quad ") + joined(words, gap(r"\ ").deeper(4))
    return left, right


def _law(statement: Statement, page: Page) -> Math:
    law, arguments = statement.law or "", statement.arguments
    if not law:
        return atom(r"\text{point mass at }") + page.flat(statement.subject.rhs)
    if law == "Mixture":
        parts = (
            (bracketed(page.flat(weight)) if weight.is_Add else page.math(weight))
            + r"\,"
            + (bracketed(_law(part, page)) if part.law in _WORDY else _law(part, page).deeper(2))
            for weight, part in zip(arguments, statement.parts, strict=True)
        )
        return joined(parts, gap(" + "))
    if law == "Posterior":
        earlier, *prior = statement.parts
        seen = page.math(earlier.subject) + " ∼ " + _law(earlier, page).deeper(1)
        start = atom(r"\text{the prior }") + _law(prior[0], page).deeper(1) if prior else None
        origin = gap(r"\ ") + atom(r"\text{and }") + (start or atom(r"\text{a flat prior}"))
        return atom(r"\text{the posterior from }") + seen + origin
    if law in ("density", "probability"):
        formula, lower, upper = arguments
        where = _range(Variable(statement.subject, lower, upper, law == "probability"), page)
        density = page.math(formula, room=LINE - 8).deeper(1)
        written = atom(rf"\text{{{law} }}") + density
        listed_points = law == "probability" and formula.has(Eq)
        return written if listed_points else written + gap(r"\quad \text{for }") + where
    return laws.law(law, arguments, statement.argument_names, page.flat)


def _range(variable: Variable, page: Page) -> Math:
    symbol = page.math(variable.symbol)
    lower, upper = (page.math(end, inline=True) for end in (variable.lower, variable.upper))
    if variable.lower == variable.upper:
        return symbol + " = " + lower
    if not variable.discrete:
        if variable.upper is S.Infinity and variable.lower is not S.NegativeInfinity:
            return symbol + " > " + lower
        return lower + " < " + symbol + " < " + upper
    start = atom("…, 0") if variable.lower is S.NegativeInfinity else lower
    if variable.lower.is_Integer and variable.upper != variable.lower + 1:
        start += f", {variable.lower + 1}"
    if variable.upper is S.Infinity:
        return symbol + " = " + start + ", …"
    adjacent = (1, 2) if variable.lower.is_Integer else (1,)
    between = ", " if variable.upper - variable.lower in adjacent else ", …, "
    return symbol + " = " + start + between + upper


def _symbols(record: AnyRecord, page: Page) -> Table:
    parameters = {parameter.symbol.name: parameter for parameter in record.parameters}
    recipes = (*record.null.recipes, *record.alternative.recipes)
    drawn = [draw.variable for recipe in recipes for draw in recipe.draws]
    known = {variable.symbol.name: ("random variable", variable) for variable in drawn}
    roles: list[tuple[str, Variable | None]] = []
    if isinstance(record, ScalarRecord):
        roles.append(("observation", record.reduction.observation if record.reduction else None))
        roles.append(("tested parameter", record.effect.variable if record.effect else None))
    else:
        roles += [("observation", rule.observation) for _, rule in record.reductions]
        drawn = list(record.posterior.variables) if record.posterior else []
        known = {v.symbol.name: ("random variable", v) for v in drawn} | known
    for role, variable in (*roles, *(("statistic", v) for v in components(record))):
        if variable:
            known[variable.symbol.name] = (role, variable)
    rows = []
    for symbol in page.declared:
        name, role, default = symbol.name, "", None
        if name in parameters:
            parameter = parameters[name]
            name, role, default = parameter.keyword, "design", parameter.default
            domain = _domain(symbol, parameter.integer, record.conditions, page)
        elif name in known:
            role, variable = known[name]
            under = " under $H_1$" if role == "tested parameter" else ""
            domain = say("{0}" + under, Formula(_range(variable, page).tex))
        else:
            observed = any(
                s.subject.is_Symbol and s.subject.name.startswith(f"{name}_") for s in record.data
            )
            role, domain = "observation" if observed else "parameter", _assumed(symbol, page)
            if isinstance(record, VectorRecord) and not observed:
                domain = ("as stated above",)
        value = () if default is None else (page.inline(default),)
        named: Words = (Code(name),)
        if name.rstrip("_") != symbol.name.rstrip("_"):
            named = say("{0} (declared as {1})", Code(name), Code(symbol.name))
        rows.append(((page.inline(symbol),), named, (role,), domain, value))
    head = tuple(map(say, ("Symbol", "Name", "Role", "Domain", "Default")))
    width = 5 if any(row[-1] for row in rows) else 4
    return Table("l" * width, head[:width], tuple(row[:width] for row in rows))


def _assumed(symbol: Symbol, page: Page) -> Words:
    sign = " > 0" if symbol.is_positive else " ≥ 0" if symbol.is_nonnegative else ""
    return (Formula(page.inline(symbol).tex + sign),) if sign else ("any real",)


def _domain(symbol: Symbol, integer: bool, conditions: tuple[Basic, ...], page: Page) -> Words:
    mine = [c.canonical for c in conditions if c.free_symbols == {symbol}]
    own: list[Words] = [(page.inline(c),) for c in mine]
    if len(mine) == 2 and all(c.lhs == symbol and c.rel_op != "!=" for c in mine):
        upper, lower = sorted(mine, key=lambda c: c.rel_op)
        if upper.rel_op[0] != lower.rel_op[0]:
            start = page.flat(lower.rhs) + f" {RELATIONS[lower.reversed.rel_op]} "
            own = [(Formula((start + page.flat(upper)).tex),)]
    if integer:
        return listed([("integer",), *own], ", ")
    return listed(own, ", ") or ("any real",)
