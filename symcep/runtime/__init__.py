"""What generated modules call. It needs only NumPy and `scipy.special`.

Users keep generated modules across upgrades, so whatever such a module imports from here must go
on working for as long as its interface version is accepted.
"""

from symcep.runtime.arrays import Batch, Flags, Floats, Indices, Mask
from symcep.runtime.axis import Axis
from symcep.runtime.batches import anywhere, blocks_of, quiet_exp
from symcep.runtime.compiled import CompiledModel
from symcep.runtime.critical import Critical
from symcep.runtime.designs import (
    BackwardLaw,
    Condition,
    Info,
    Parameter,
    as_numbers,
    common_shape,
    insist,
)
from symcep.runtime.extended import Number, absolute
from symcep.runtime.fields import computed_once
from symcep.runtime.formulas.arithmetic import DOUBLE_ARITHMETIC, Arithmetic
from symcep.runtime.formulas.evaluation import AccuracyError, Work
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.formulas.protocols import Real, Staged, StagedTerms
from symcep.runtime.integration.cumulative import CumulativeIntegral, log_integrals
from symcep.runtime.law_of_b.atoms import ListedLaw
from symcep.runtime.law_of_b.interface import TIE, LawOfB, LevelEquation, LevelSet, tie_width
from symcep.runtime.law_of_b.rule import Solution, solve_critical
from symcep.runtime.laws import Law
from symcep.runtime.level_sets.shape import BayesFactor
from symcep.runtime.maximise import local_maxima
from symcep.runtime.posterior import Posterior, PosteriorLaw
from symcep.runtime.regions import Region
from symcep.runtime.result import Result
from symcep.runtime.roots import find_root
from symcep.runtime.sources import module_from_source, unpickled_module
from symcep.runtime.statistic import Effect, Reduction
from symcep.runtime.vectors.bounds import BoundedLaw, SimulatedLaw
from symcep.runtime.vectors.description import (
    Component,
    Draw,
    Likelihood,
    Marginal,
    Section,
    Term,
    Total,
)
from symcep.runtime.vectors.model import NamedLaw, VectorModel

__all__ = [
    "DOUBLE_ARITHMETIC",
    "INTERFACE",
    "TIE",
    "AccuracyError",
    "Arithmetic",
    "Axis",
    "BackwardLaw",
    "Batch",
    "BayesFactor",
    "BoundedLaw",
    "CompiledModel",
    "Component",
    "Condition",
    "Critical",
    "CumulativeIntegral",
    "Draw",
    "Effect",
    "Flags",
    "Floats",
    "Indices",
    "Info",
    "Kernel",
    "Law",
    "LawOfB",
    "LevelEquation",
    "LevelSet",
    "Likelihood",
    "ListedLaw",
    "Marginal",
    "Mask",
    "NamedLaw",
    "Number",
    "Parameter",
    "Posterior",
    "PosteriorLaw",
    "Real",
    "Reduction",
    "Region",
    "Result",
    "Section",
    "SimulatedLaw",
    "Solution",
    "Staged",
    "StagedTerms",
    "Term",
    "Total",
    "VectorModel",
    "Work",
    "absolute",
    "anywhere",
    "as_numbers",
    "blocks_of",
    "common_shape",
    "computed_once",
    "find_root",
    "insist",
    "local_maxima",
    "log_integrals",
    "module_from_source",
    "quiet_exp",
    "require_interface",
    "solve_critical",
    "tie_width",
    "unpickled_module",
]

INTERFACE = 3


def require_interface(version: int) -> None:
    """Raise an `ImportError` for a module that was generated for a newer runtime."""
    if version > INTERFACE:
        raise ImportError(
            f"this module needs version {version} of symcep's runtime interface, but the installed"
            f" symcep has version {INTERFACE}: upgrade symcep, or run `symcep derive` again"
        )
