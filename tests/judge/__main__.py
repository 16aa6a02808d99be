"""Judge random models: `python -m tests.judge --seed S --models N`, or `--replay S` for one."""

import argparse
from collections import Counter

from tests.judge.hearing import FAULTS, REFUSED, RIGHT, hear
from tests.judge.vector_hearing import hear_vector


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.judge", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first model's seed")
    parser.add_argument("--models", type=int, default=20, help="how many seeds to judge")
    parser.add_argument("--replay", type=int, metavar="SEED", help="print one model as a file")
    parser.add_argument("--vectors", action="store_true", help="models with a vector statistic")
    options = parser.parse_args()
    hearing_of = hear_vector if options.vectors else hear
    if options.replay is not None:
        return replay(hearing_of(options.replay))
    outcomes, kinds, counts, seconds = Counter(), Counter(), Counter(), Counter()
    streak = 0
    for seed in range(options.seed, options.seed + options.models):
        hearing = hearing_of(seed)
        outcomes[hearing.outcome] += 1
        kinds.update({(outcome, kind) for outcome, kind, _ in hearing.remarks})
        counts.update(hearing.counts)
        seconds.update(hearing.seconds)
        streak = 0 if hearing.outcome in FAULTS else streak + 1
        print(f"{seed}: {hearing.outcome}; {_times(hearing.seconds)}", flush=True)
        for outcome, kind, detail in hearing.remarks:
            print(f"    {outcome}, {kind.split(':')[0]}: {detail.splitlines()[0]}", flush=True)
    print(f"\n{options.models} models:", end=" ")
    print(", ".join(f"{outcomes[outcome]} {outcome}" for outcome in (RIGHT, REFUSED, *FAULTS)))
    for (outcome, kind), models in sorted(kinds.items()):
        print(f"{models:5} {outcome}, {kind}")
    print(
        f"Compared {counts['numbers']} numbers, {counts['sharply']} of them with bounds within "
        f"1e-5, and {counts['decisions']} decisions.\nThe last {streak} models had no fault. "
        f"Processor seconds: {_times(seconds)}."
    )
    return streak < options.models


def replay(hearing):
    """Print the model file, with what came of it in comments."""
    notes = [f"{hearing.outcome}; {_times(hearing.seconds)}"]
    notes += [f"{outcome}, {kind}\n{detail}" for outcome, kind, detail in hearing.remarks]
    print(hearing.source, *(f"# {line}" for note in notes for line in note.splitlines()), sep="\n")
    return hearing.outcome in FAULTS


def _times(seconds):
    return ", ".join(f"{stage} {spent:.1f}" for stage, spent in seconds.items())


if __name__ == "__main__":
    raise SystemExit(int(main()))
