"""The level sets of B, and what follows from them: its law, the pairing and the critical values."""

from symcep.symbolic.levels.closed import closed_forms
from symcep.symbolic.levels.ends import MONOTONE, explicit_ends, inverse
from symcep.symbolic.levels.solution import has_atoms, level_steps, solved

__all__ = [
    "MONOTONE",
    "closed_forms",
    "explicit_ends",
    "has_atoms",
    "inverse",
    "level_steps",
    "solved",
]
