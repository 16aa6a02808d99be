"""`python -m benchmarks`: time symcep beside its peers, and print Markdown tables."""

import argparse
import pkgutil
import secrets
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks.harness import Case, cold_and_warm, peak_bytes

_LONGEST_TRACED_SECONDS = 2
_HEADER = (
    "| work | cold | warm | peak memory | peer | cold ratio | warm ratio | target |\n"
    "|---|--:|--:|--:|---|--:|--:|--:|"
)


def _duration(seconds: float) -> str:
    unit, size = next((u for u in (("s", 1), ("ms", 1e-3)) if seconds >= u[1]), ("µs", 1e-6))
    return f"{seconds / size:.3g} {unit}"


def _ratio(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def _row(case: Case) -> str:
    ours = cold_and_warm(case.ours)
    memory = peak_bytes(case.ours) / 1e6 if ours[1] < _LONGEST_TRACED_SECONDS else 0
    cells = [case.name, *map(_duration, ours), f"{memory:.0f} MB" if memory >= 1 else ""]
    if case.theirs is None:
        return f"| {' | '.join(cells)} | | | | |"
    # The peer is always given its warm time.
    theirs = cold_and_warm(case.theirs)[1] / case.peer_count
    cold, warm = (theirs / (seconds / case.count) for seconds in ours)
    target = _ratio(case.target) if case.target else ""
    if case.target and (cold if case.cold_target else warm) < case.target:
        target = f"**missed** {target}"
    target += " cold" * case.cold_target
    return f"| {' | '.join([*cells, case.peer, _ratio(cold), _ratio(warm), target])} |"


def main() -> None:
    folder = [str(Path(__file__).parent)]
    names = (found.name for found in pkgutil.iter_modules(folder) if found.name != "__main__")
    modules = {name: import_module(f"benchmarks.{name}") for name in names}
    areas = [name for name, module in modules.items() if hasattr(module, "cases")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(areas)}; all by default")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--only", default="", help="only the cases whose name holds this text")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(areas):
        parser.error(f"unknown area {unknown.pop()}")
    print(f"Seed {options.seed}.")
    for area in options.areas or areas:
        print(f"\n## {area.replace('_', ' ').capitalize()}\n\n{_HEADER}")
        for case in modules[area].cases(np.random.default_rng(options.seed)):
            if options.only in case.name:
                print(_row(case), flush=True)


if __name__ == "__main__":
    main()
