"""Sharing work among processes."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# A worker's one function, which is sent to it once and not with every task.
_adopted: list[Callable[[Any], Any]] = []


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def mapped(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int
) -> Iterator[Iterator[Result]]:
    """The results in order. Leaving the block ends the workers, after an interrupt too."""
    if min(jobs, len(tasks)) < 2:
        yield map(work, tasks)
        return
    with multiprocessing.Pool(min(jobs, len(tasks)), _adopt, (work,)) as pool:
        yield pool.imap(_run, tasks)


def _adopt(work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _adopted.append(work)


def _run(task: Any) -> Any:
    return _adopted[-1](task)
