"""The middle of a document: the derivation, step by step."""

import re
from collections import Counter

from symcep.emit.documents.blocks import (
    Block,
    Emphasis,
    Heading,
    Paragraph,
    Strong,
    Words,
    listed,
    say,
)
from symcep.emit.documents.typesetter import Page
from symcep.symbolic.record import Record, Status, Step, Topic

_MEANINGS = {
    Status.PROVED: "proved, by a general rule whose conditions were shown to hold",
    Status.CHECKED: "checked, by computation at sample designs, but not proved",
    Status.UNDECIDED: "undecided, being neither proved nor checked",
}
_LETTER = re.compile(r"(?<![\w{'’-])(?:[BW]|[FGHm][01])(?![\w}'’])")


def summary(record: Record) -> Words:
    """What the document derives, and how far its steps can be trusted."""
    counts = Counter(step.status for step in record.steps)
    tallies = [
        say(f"{counts[status]} {'is' if counts[status] == 1 else 'are'} {meaning}")
        for status, meaning in _MEANINGS.items()
        if counts[status]
    ]
    lead = f"Of the {len(record.steps)} steps, {{0}}."
    if len(counts) == 1:
        lead = f"Every step is {_MEANINGS[record.steps[0].status]}."
    return say(
        "We derive the Bayes factor $B = m_0/m_1$ in favour of $H_0$, and from it a test whose"
        f" error probabilities are both Bayesian and frequentist. {lead}"
        " Logarithms are natural.",
        listed(tallies, "; ", "; "),
    )


def derivation(record: Record, page: Page) -> list[Block]:
    blocks: list[Block] = []
    for number, step in enumerate(page.steps(), 1):
        if number == 1 or step.topic != record.steps[number - 2].topic:
            blocks.append(Heading(step.topic.value))
        blocks += _step(number, step, page)
    return blocks


def _step(number: int, step: Step, page: Page) -> list[Block]:
    label = (Strong(f"Step {number}"), " (", Emphasis(step.rule), f"; {step.status.value}). ")
    # A step's words name B, m0 and the like without marking them as mathematics.
    text = _LETTER.sub(lambda name: f"${'_'.join(name[0])}$", step.text)
    words = label + say(text, *map(page.inline, step.terms))
    blocks: list[Block] = [Paragraph(words, spaced=True)]
    if step.equations:
        # The statistic's steps give it once for each hypothesis, and those two are not equal.
        blocks.append(page.equations(step.equations, chained=step.topic is not Topic.STATISTIC))
    closing = []
    if news := page.news():
        closing.append(say("where {0}." if step.equations else "Here {0}.", news))
    # A proved step's conditions were shown to hold at every design.
    if step.conditions and step.status is not Status.PROVED:
        conditions = listed([(page.inline(condition),) for condition in step.conditions])
        closing.append(say("This holds for {0}.", conditions))
    return blocks + [Paragraph(listed(closing, " "))] * bool(closing)
