"""An expression as the statements of a two-stage function, with long lines broken at operators."""

from collections import Counter
from collections.abc import Sequence

from symcep.emit.numpy.code import LOOP_VARIABLE, Binding, Expression, Names, reachable
from symcep.emit.source import LINE_LENGTH
from symcep.runtime import Work

_INDENT = " " * 4
_LONGEST_REPEATED = 20


class _Layout:
    """Writes expressions, with the names that some of their parts have been given."""

    def __init__(self) -> None:
        self.names: dict[Expression, str] = {}

    def _needs_brackets(self, code: Expression, place: int) -> bool:
        part = code.parts[place]
        if code.binding is Binding.ATOM or part in self.names:
            return False
        leads = place == 0 and code.binding in (Binding.SUM, Binding.PRODUCT)
        return part.binding < code.binding + (not leads)

    def flat(self, code: Expression) -> str:
        if code in self.names:
            return self.names[code]
        texts = (
            prefix + (f"({self.flat(part)})" if self._needs_brackets(code, i) else self.flat(part))
            for i, (prefix, part) in enumerate(zip(code.prefixes, code.parts, strict=True))
        )
        return code.opening + (", " if code.closing else "").join(texts) + code.closing

    def lines(
        self, code: Expression, indent: str, start: str, end: str, enclosed: bool
    ) -> list[str]:
        """The expression between `start` and `end`.

        Args:
            enclosed: Whether brackets are open, so that a line may begin with an operator.
        """
        line = indent + start + self.flat(code) + end
        if len(line) <= LINE_LENGTH or not code.parts or code in self.names:
            return [line]
        if code.closing:
            return self._bracketed(code, indent, start, end)
        if not enclosed and len(code.parts) > 1:
            return self._in_parentheses(code, indent, start, end)
        lines: list[str] = []
        for place, (operator, part) in enumerate(zip(code.prefixes, code.parts, strict=True)):
            before = operator.lstrip() if place else start + operator
            after = end if place == len(code.parts) - 1 else ""
            if not self._needs_brackets(code, place):
                found = self.lines(part, indent, before, after, enclosed)
            elif len(line := f"{indent}{before}({self.flat(part)}){after}") <= LINE_LENGTH:
                found = [line]
            else:
                found = self._in_parentheses(part, indent, before, after)
            # Factors share a line where they can; each term of a sum has its own.
            joined = lines[-1] + " " * operator.startswith(" ") + found[0].lstrip() if lines else ""
            if lines and code.binding is not Binding.SUM and len(joined) <= LINE_LENGTH:
                found[0] = joined
                lines.pop()
            lines += found
        return lines

    def _in_parentheses(self, code: Expression, indent: str, start: str, end: str) -> list[str]:
        inside = self.lines(code, indent + _INDENT, "", "", enclosed=True)
        return [f"{indent}{start}(", *inside, f"{indent}){end}"]

    def _bracketed(self, code: Expression, indent: str, start: str, end: str) -> list[str]:
        """A call or a list, with each item on its own lines unless they are few words in all."""
        inner = indent + _INDENT
        together = inner + self.flat(code)[len(code.opening) : -1]
        if len(together) <= LINE_LENGTH and not any(part.prefixes[1:] for part in code.parts):
            items = [together]
        else:
            pairs = zip(code.prefixes, code.parts, strict=True)
            items = [x for key, part in pairs for x in self.lines(part, inner, key, ",", True)]
        return [indent + start + code.opening, *items, indent + code.closing + end]


def _deserve_names(order: Sequence[Expression]) -> dict[Expression, str]:
    """Labels for those that always have one, or that would be long or costly to compute again."""
    uses = Counter(part for code in order for part in code.parts)
    tails = (code for code in order if code.work is Work.DISTRIBUTION_FUNCTIONS)
    limits = {part for code in tails for part in code.parts}
    below = [code.parts[-1] for code in order if code.prefixes[-1:] == (" / ",)]
    divisors = {*below, *(factor for code in below for factor in code.parts)}
    costly, looped = set[Expression](), set[Expression]()
    labels, short = {}, _Layout()
    for code in order:
        # What holds a loop's variable has no meaning outside the list that the loop fills.
        if code.opening == LOOP_VARIABLE or (code.opening != "[" and looped & set(code.parts)):
            looped.add(code)
            continue
        special = code.work > Work.ELEMENTARY
        if special or costly.intersection(code.parts):
            costly.add(code)
        if (
            code.always_named
            or (code.label and code in costly and uses[code] > 1)
            or (special and not code.varies and not _held_by_a_name(code, order))
        ):
            labels[code] = code.label
        elif uses[code] > 1 and len(short.flat(code)) > _LONGEST_REPEATED:
            if code in limits:
                labels[code] = "limit"
            elif code.varies and code.binding is Binding.SUM:
                labels[code] = "denominator" if code in divisors else "base"
        if code in labels:
            short.names[code] = labels[code]
    return labels


def _held_by_a_name(code: Expression, order: Sequence[Expression]) -> bool:
    """Whether it is used only inside named constants, which the first stage computes."""
    users = [user for user in order if code in user.parts]
    return bool(users) and all(
        not user.varies and (user.always_named or _held_by_a_name(user, order)) for user in users
    )


def staged_function(
    name: str, summary: str, fixed: Sequence[str], variable: str, result: Expression, names: Names
) -> str:
    """`def name(xp, *fixed)`, which names the constants and returns the function of the variable.

    Args:
        summary: Its docstring, if any, ready to go between the quotes.
    """
    layout, stages = _Layout(), ([f'{_INDENT}"""{summary}"""'] * bool(summary), list[str]())
    for code, label in _deserve_names(reachable(result)).items():
        if code is result and code.varies:
            continue
        local = names.role(label)
        stages[code.varies].extend(
            layout.lines(code, _INDENT * (1 + code.varies), f"{local} = ", "", False)
        )
        layout.names[code] = local
    stages[1].extend(layout.lines(result, _INDENT * 2, "return ", "", False))

    staged, returned = (
        ("StagedTerms", "list[Real]") if result.opening == "[" else ("Staged", "Real")
    )
    parameters = ["xp: Arithmetic", *(f"{parameter}: Real" for parameter in fixed)]
    header = [f"def {name}({', '.join(parameters)}) -> {staged}:"]
    if len(header[0]) > LINE_LENGTH:
        rows = [_INDENT + ", ".join(parameters)]
        if len(rows[0]) > LINE_LENGTH:
            rows = [f"{_INDENT}{parameter}," for parameter in parameters]
        header = [f"def {name}(", *rows, f") -> {staged}:"]
    inner = [f"{_INDENT}def at({variable}: Real) -> {returned}:", *stages[1]]
    gap = [""] * bool(stages[0])
    return "\n".join([*header, *stages[0], *gap, *inner, "", f"{_INDENT}return at"])
