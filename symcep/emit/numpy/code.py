"""Python expressions as a graph, in which equal parts are one, and the names of its parts."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import chain, count

from symcep.runtime import Work

LOOP_VARIABLE = "point"
# Linters refuse the first three; the others are the generated code's own.
_RESERVED = frozenset({"l", "I", "O", "xp", "at", "list", "Real", LOOP_VARIABLE})
_ORDINALS = "second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"


class Binding(IntEnum):
    """How tightly an expression holds together, as in Python's grammar."""

    COMPARISON = 0
    SUM = 1
    PRODUCT = 2
    SIGNED = 3
    POWER = 4
    ATOM = 5


@dataclass(frozen=True)
class Expression:
    """An expression: `opening`, then each part after its prefix, then `closing`.

    Attributes:
        prefixes: Operators; or, between brackets, keywords.
        varies: Whether it depends on the function's variable.
        work: What its own operation costs.
        label: What to call it, if it is worth computing only once.
        always_named: Whether it gets that name even if it is used only once.
    """

    opening: str
    parts: tuple[Expression, ...] = ()
    prefixes: tuple[str, ...] = ()
    closing: str = ""
    binding: Binding = Binding.ATOM
    varies: bool = False
    work: Work = Work.ELEMENTARY
    label: str = ""
    always_named: bool = False

    def named(self, label: str) -> Expression:
        """The same, as a statement of its own unless it is a single name or number."""
        if self.always_named or not self.parts:
            return self
        return replace(self, label=label, always_named=True)


def operation(binding: Binding, *terms: tuple[str, Expression]) -> Expression:
    """Parts, each after its operator. That of the first is empty, or a sign."""
    operators, parts = zip(*terms, strict=True)
    if operators == ("",):
        return terms[0][1]
    return Expression("", parts, operators, "", binding, any(part.varies for part in parts))


def call(
    function: str,
    parts: Sequence[Expression],
    label: str = "",
    work: Work = Work.ELEMENTARY,
    keywords: Mapping[str, Expression] | None = None,
) -> Expression:
    keywords = keywords or {}
    prefixes = (*[""] * len(parts), *(f"{name}=" for name in keywords))
    parts = (*parts, *keywords.values())
    varies = any(part.varies for part in parts)
    return Expression(f"{function}(", parts, prefixes, ")", Binding.ATOM, varies, work, label)


def listed(parts: Sequence[Expression]) -> Expression:
    return replace(call("", parts), opening="[", closing="]")


def reachable(result: Expression) -> list[Expression]:
    """Every distinct expression in the result, each after its parts."""
    found: dict[Expression, None] = {}

    def visit(code: Expression) -> None:
        if code not in found:
            for part in code.parts:
                visit(part)
            found[code] = None

    visit(result)
    return list(found)


def identifier(name: str) -> str:
    """A user's name in plain ASCII, with each Greek letter spelt out."""
    # The last word of a letter's Unicode name is "SIGMA", say.
    letters = (c if c.isascii() else unicodedata.name(c, "x").split()[-1].lower() for c in name)
    stem = re.sub(r"[\W_]+", "_", "".join(letters), flags=re.ASCII).strip("_")
    return stem if stem[:1].isalpha() else f"x{stem}"


class Names:
    """Distinct names that shadow nothing that the code uses."""

    def __init__(self) -> None:
        self._taken = set(_RESERVED)

    def _first_free(self, choices: Iterable[str]) -> str:
        name = next(c for c in choices if c not in self._taken and not keyword.iskeyword(c))
        self._taken.add(name)
        return name

    def symbol(self, name: str) -> str:
        """The name of a symbol, with trailing underscores if it is taken."""
        return self._first_free(identifier(name) + "_" * length for length in count())

    def role(self, role: str) -> str:
        """`role`, and after that `second_role` and so on."""
        ordinals = chain(_ORDINALS.split(), (f"number{place}" for place in count(13)))
        return self._first_free(chain([role], (f"{ordinal}_{role}" for ordinal in ordinals)))
