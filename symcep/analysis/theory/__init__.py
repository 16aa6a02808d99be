"""Planning, sequential tests, losses and the discussants' methods, for any generated module."""

from symcep.analysis.theory.bounds import evidence_bounds, evidence_range, pvalue_bounds
from symcep.analysis.theory.chernoff import chernoff_rate
from symcep.analysis.theory.clarke import line_against_plane, replication, spike_and_slab
from symcep.analysis.theory.comparison import compare_rules
from symcep.analysis.theory.conditional import conditional_errors
from symcep.analysis.theory.losses import ancillarity, bayes_rule, calibrated_test
from symcep.analysis.theory.planning import plan
from symcep.analysis.theory.rules import decision_probabilities
from symcep.analysis.theory.significance import jeffreys_lindley, true_null_share
from symcep.analysis.theory.stopping.sequential import sequential

__all__ = [
    "ancillarity",
    "bayes_rule",
    "calibrated_test",
    "chernoff_rate",
    "compare_rules",
    "conditional_errors",
    "decision_probabilities",
    "evidence_bounds",
    "evidence_range",
    "jeffreys_lindley",
    "line_against_plane",
    "plan",
    "pvalue_bounds",
    "replication",
    "sequential",
    "spike_and_slab",
    "true_null_share",
]
