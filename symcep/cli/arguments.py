"""Arguments that several subcommands share."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A catalogue name or a model file.")
]
DesignArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="The design parameters.")
]


def progress_of(model: str) -> Callable[[str], None] | None:
    """What shows each stage of the work on a model, if someone is there to see it."""

    def report(stage: str) -> None:
        print(f"{model}: {stage}", file=sys.stderr, flush=True)

    return report if sys.stderr.isatty() else None


@contextmanager
def progress_bar(things: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, if that is a terminal. Tell it how many are done, of how many."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Without a refreshing thread, it is safe to fork the workers.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(things)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=True)


def settings(pairs: Iterable[str] | None) -> dict[str, str]:
    """Read NAME=VALUE words, keeping each value as the text that was typed."""
    found: dict[str, str] = {}
    for pair in pairs or ():
        name, _, value = (part.strip() for part in pair.partition("="))
        if not name or not value:
            raise ValueError(f"expected NAME=VALUE, such as n=20, but got {pair!r}")
        if name in found:
            raise ValueError(f"{name} is given twice")
        found[name] = value
    return found
