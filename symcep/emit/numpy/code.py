"""Python expressions as a graph, and their layout as the statements of a two-stage function.

Each line is kept short by naming a part of it, so the result is as `ruff format` would leave it.
"""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from symcep.emit.source import LINE_LENGTH

_LONGEST_NAME = 28
_IN_WORDS = {
    r"xp\.square\((\w+)\)": r"\1_squared",
    r"xp\.(\w+)\((\w+)\)": r"\1_\2",
    r"^(-?)(\w+) / 2$|^(-?)0\.5 \* (\w+)$": r"\1\3half_\2\4",
    r"^-": "minus_",
    r" \+ ": "_plus_",
    r" - ": "_minus_",
    r" \* ": "_",
    r" / ": "_over_",
    r"^1_": "one_",
    r"^2_(?!over|plus|minus)": "twice_",
}
# Linters refuse `l`; the others are the generated code's own.
_RESERVED = frozenset({"xp", "at", "l"})


class Binding(IntEnum):
    """How tightly an expression holds together, as in Python's grammar."""

    COMPARISON = 0
    SUM = 1
    PRODUCT = 2
    SIGNED = 3
    ATOM = 4


@dataclass(frozen=True)
class Code:
    """An expression: its template has a `{}` for each part. Equal ones are computed once.

    Attributes:
        needs: How tightly each part must bind to go without parentheses.
        varies: Whether it depends on the function's variable.
        label: What to call it if it gets a name.
        work: Roughly the nanoseconds per value that its own operation takes.
    """

    template: str
    parts: tuple[Code, ...] = ()
    needs: tuple[Binding, ...] = ()
    binding: Binding = Binding.ATOM
    varies: bool = False
    label: str = "value"
    work: float = 0.0


def operation(
    template: str, parts: Sequence[Code], binding: Binding, label: str, work: float = 0.2
) -> Code:
    """Operators that associate to the left, or a call if `binding` is ATOM."""
    if binding is Binding.ATOM:
        needs = [Binding.COMPARISON] * len(parts)
    else:
        first = binding + (binding in (Binding.COMPARISON, Binding.SIGNED))
        needs = [Binding(first), *[Binding(binding + 1)] * (len(parts) - 1)]
    varies = any(part.varies for part in parts)
    return Code(template, tuple(parts), tuple(needs), binding, varies, label, work)


def call(function: str, parts: Sequence[Code], label: str, work: float = 0.6) -> Code:
    return operation(
        f"{function}({', '.join(['{}'] * len(parts))})", parts, Binding.ATOM, label, work
    )


def group(parts: Sequence[Code], label: str) -> Code:
    """A list."""
    return operation(f"[{', '.join(['{}'] * len(parts))}]", parts, Binding.ATOM, label, 0.0)


class Names:
    """Distinct local names that are plain ASCII and shadow nothing that the code uses."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def fresh(self, wish: str) -> str:
        # A Greek letter is spelt out: the last word of its Unicode name is "SIGMA", say.
        letters = (c if c.isascii() else unicodedata.name(c, "x").split()[-1].lower() for c in wish)
        stem = re.sub(r"\W+", "_", "".join(letters), flags=re.ASCII)[:_LONGEST_NAME].strip("_")
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        # Linters take a name in capitals for a constant.
        stem = stem.lower()
        name, number = stem, 1
        while name in self._taken or keyword.iskeyword(name):
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name


def reachable(result: Code) -> list[Code]:
    """Every distinct expression in the result, each after its parts."""
    found: dict[Code, None] = {}

    def visit(code: Code) -> None:
        if code not in found:
            for part in code.parts:
                visit(part)
            found[code] = None

    visit(result)
    return list(found)


class _Body:
    """The statements of both stages, written as the expressions are visited."""

    def __init__(self, names: Names) -> None:
        self._names = names
        # Names that would say nothing, or need brackets, as part of a longer name.
        self._vague: set[str] = set()
        self._texts: dict[Code, tuple[str, Binding]] = {}
        self.statements: dict[bool, list[str]] = {False: [], True: []}

    def write(self, code: Code, room: int) -> str:
        """Its text, after naming as many of its parts as it takes to fit the room."""
        while len(text := self._filled(code)) > room and (inline := self._inline(code.parts)):
            self.name(max(inline, key=lambda part: len(self._texts[part][0])))
        self._texts[code] = text, code.binding
        return text

    def _inline(self, parts: Iterable[Code]) -> list[Code]:
        return [part for part in parts if part.parts and not self._texts[part][0].isidentifier()]

    def _filled(self, code: Code) -> str:
        texts = (
            text if binding >= need else f"({text})"
            for (text, binding), need in zip(
                map(self._texts.__getitem__, code.parts), code.needs, strict=True
            )
        )
        return code.template.format(*texts)

    def name(self, code: Code) -> str:
        words = self._in_words(code)
        name = self._names.fresh(words or code.label)
        if not words or re.search("_(plus|minus|over)_", words):
            self._vague.add(name)
        self.state(f"{name} = ", code, code.varies)
        self._texts[code] = name, Binding.ATOM
        return name

    def _in_words(self, code: Code) -> str | None:
        """A name that reads as the expression does, such as `df_plus_t_squared`, if it is short."""
        text = self._filled(code)
        if self._vague.intersection(re.findall(r"\w+", text)):
            return None
        for pattern, words in _IN_WORDS.items():
            text = re.sub(pattern, words, text)
        return text if text.isidentifier() and len(text) <= _LONGEST_NAME else None

    def state(self, start: str, code: Code, inner: bool) -> None:
        indent = " " * (8 if inner else 4)
        text = self.write(code, LINE_LENGTH - len(indent + start))
        lines = [start + text]
        if len(indent + lines[0]) > LINE_LENGTH:
            lines = _exploded(start, text)
        self.statements[inner] += [indent + line for line in lines]


def _exploded(start: str, text: str) -> list[str]:
    """A call or a list, whose items are all short, with one item on each line."""
    opening = min(text.index(bracket) for bracket in "([" if bracket in text) + 1
    items = text[opening:-1].split(", ")
    return [start + text[:opening], *(f"    {item}," for item in items), text[-1]]


def staged_function(
    name: str, summary: str, fixed: Sequence[str], variable: str, result: Code, names: Names
) -> str:
    """`def name(xp, *fixed)`, which does what it can and returns the function of the variable."""
    order = reachable(result)
    uses = Counter(part for code in order for part in code.parts)
    hoisted = {part for code in order if code.varies for part in code.parts if not part.varies}
    body = _Body(names)
    for code in order:
        body.write(code, LINE_LENGTH)
        if code is result:
            continue
        if code.parts and (uses[code] > 1 or code in hoisted) and not code.template.startswith("["):
            body.name(code)
    if result.parts and not result.varies:
        result = Code(body.name(result))
    body.state("return ", result, inner=True)
    parameters = ", ".join(["xp: Arithmetic", *(f"{parameter}: Real" for parameter in fixed)])
    header = [f"def {name}({parameters}) -> Staged:"]
    if len(header[0]) > LINE_LENGTH:
        header = [f"def {name}(", *(f"    {p}," for p in parameters.split(", ")), ") -> Staged:"]
    opening = [*header, *[f'    """{summary}"""'] * bool(summary), *body.statements[False]]
    inner = [f"    def at({variable}: Real) -> Real:", *body.statements[True]]
    gap = [""] * (opening != header)
    return "\n".join([*opening, *gap, *inner, "", "    return at"])
