"""Bayes-factor tests whose error probabilities are both Bayesian and conditional frequentist."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from symcep.analysis.data import *  # noqa: F403
    from symcep.analysis.theory import *  # noqa: F403
    from symcep.derivation import Derivation as Derivation
    from symcep.derivation import derive as derive
    from symcep.errors import ModelError as ModelError
    from symcep.joint import Dirichlet as Dirichlet
    from symcep.joint import Multinomial as Multinomial
    from symcep.laws import NoncentralChiSquared as NoncentralChiSquared
    from symcep.laws import NoncentralF as NoncentralF
    from symcep.laws import NoncentralT as NoncentralT
    from symcep.laws import Posterior as Posterior
    from symcep.model import Mixture as Mixture
    from symcep.model import Model as Model
    from symcep.model import Sample as Sample
    from symcep.precise.enclosure import Enclosure as Enclosure
    from symcep.precise.enclosure import UnprovedError as UnprovedError
    from symcep.runtime import AccuracyError as AccuracyError
    from symcep.runtime import Result as Result

__version__ = "0.3.0"

# A name's module is loaded on first use, so that testing data never imports SymPy.
_EXPORTS = {
    "model": "Mixture Model Sample",
    "joint": "Dirichlet Multinomial",
    "laws": "NoncentralChiSquared NoncentralF NoncentralT Posterior",
    "errors": "ModelError",
    "precise.enclosure": "Enclosure UnprovedError",
    "derivation": "Derivation derive",
    "runtime": "AccuracyError Result",
    "analysis.data": """
        DataResult LinearTable binomtest contingency_test f_oneway f_oneway_from_f
        f_oneway_from_stats fisher_exact linear_test multinomial_test pearsonr pearsonr_from_stats
        poisson_ratio_test poisson_test proportions_test regression regression_from_stats
        ttest_1samp ttest_1samp_from_stats ttest_from_t ttest_ind ttest_ind_from_stats ttest_rel
        variance_ratio_test variance_ratio_test_from_stats variance_test variance_test_from_stats
        ztest ztest_from_estimate ztest_from_stats
    """,
    "analysis.theory": """
        ancillarity bayes_rule calibrated_test chernoff_rate compare_rules
        conditional_errors decision_probabilities evidence_bounds evidence_range
        jeffreys_lindley line_against_plane plan pvalue_bounds replication sequential
        spike_and_slab true_null_share
    """,
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'symcep' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"symcep.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
