"""What a benchmark case is, and how one is timed."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

_WARM_SECONDS = 0.4
_MOST_REPEATS = 2000


@dataclass(frozen=True)
class Case:
    """One piece of work, done by symcep and by a peer.

    Attributes:
        ours: Called once (cold) and then repeatedly (warm). Work that must not profit from a cache
            takes a new design on each call.
        theirs: The peer's way. It may return a `Seconds` if it has to time itself.
        count: How many values one call of `ours` gives; `peer_count` is the same for `theirs`.
        target: The least ratio that is wanted, per value.
        cold_target: Whether the target applies to the first call and not to the warm ones.
    """

    name: str
    ours: Callable[[], object]
    peer: str = ""
    theirs: Callable[[], object] | None = None
    count: int = 1
    peer_count: int = 1
    target: float | None = None
    cold_target: bool = False


class Seconds(float):
    """A time that the work measured itself, as R does to leave out its start-up."""


def run_symcep(*arguments: object) -> None:
    """Run the command line in a new process, as a user does."""
    command = [sys.executable, "-m", "symcep", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def spread_statistics(module: Any, rng: np.random.Generator, count: int) -> Any:
    """Values across all three decisions at the model's example design."""
    found = module.critical(**module.INFO.example)
    ends = np.concatenate([found.reject.lower, found.reject.upper, found.accept.lower])
    ends = ends[np.isfinite(ends)]
    lowest, highest = module.support(**module.INFO.example)
    reach = 1 + np.ptp(ends)
    values = rng.uniform(max(lowest, ends.min() - reach), min(highest, ends.max() + reach), count)
    return np.round(values) if module.INFO.discrete else values


def _once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    outcome = work()
    return outcome if isinstance(outcome, Seconds) else time.perf_counter() - start


def cold_and_warm(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds for the first call, and the median of later ones. Very slow work runs only once."""
    cold = _once(work)
    if cold > 20 * _WARM_SECONDS:
        return cold, cold
    times: list[float] = []
    deadline = time.perf_counter() + _WARM_SECONDS
    while not times or (time.perf_counter() < deadline and len(times) < _MOST_REPEATS):
        times.append(_once(work))
    return cold, sorted(times)[len(times) // 2]


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that one call allocates in this process."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
