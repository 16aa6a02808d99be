"""A worked example: one observation, its decision, and the call that gives it."""

from collections.abc import Callable, Sequence
from typing import Protocol

from sympy import Rational

from symcep.emit.documents.blocks import Block, Code, Listing, Paragraph, Words
from symcep.emit.documents.rounding import decimal, shortest, significant
from symcep.emit.documents.typesetter import Page


class Worked(Protocol):
    """What the test gives at one observation."""

    @property
    def decision(self) -> str: ...
    @property
    def b01(self) -> float: ...
    @property
    def error_probability(self) -> float: ...


def worked_example(
    name: str, page: Page, supposed: Words, arguments: Sequence[str], worked: Worked
) -> list[Block]:
    """The example in words, and then as a session with the module of this name."""
    error = significant(worked.error_probability, 3) if worked.decision != "no decision" else ""
    outcome = {
        "reject": f"at most $r$. The test rejects $H_0$ and reports $α^* = {error}$",
        "accept": f"at least $a$. The test accepts $H_0$ and reports $β^* = {error}$",
        "no decision": "between $r$ and $a$. The test makes no decision",
    }[worked.decision]
    words = page.say(
        f"Suppose that {{0}}. Then $B = {significant(worked.b01)}$, which is"
        f" {outcome}. With the module that {{1}} writes:",
        supposed,
        Code("symcep derive"),
    )
    call = [f">>> result = {name}.test({', '.join(arguments)})"]
    if len(call[0]) > Listing.WIDTH:
        call = [f">>> result = {name}.test(", "...    "]
        for argument in arguments:
            if len(call[-1]) + len(argument) + 2 > Listing.WIDTH:
                call.append("...    ")
            call[-1] += f" {argument},"
        call[-1] = call[-1][:-1] + ")"
    lines = (
        f">>> import {name}",
        *call,
        ">>> print(result.decision, round(result.error_probability, 4))",
        f"{worked.decision} {round(round(worked.error_probability, 9), 4)}",
    )
    return [Paragraph(words), Listing(lines)]


def exact(value: Rational, spell: Callable[[float], str] = shortest) -> str:
    """A value as a decimal if it is a short one, and otherwise as a fraction."""
    return spell(float(value)) if Rational(decimal(float(value), 9)) == value else str(value)
