"""Tests on data. Their names and arguments follow `scipy.stats`."""

from symcep.analysis.data.anova import f_oneway, f_oneway_from_f, f_oneway_from_stats
from symcep.analysis.data.categories import contingency_test, multinomial_test
from symcep.analysis.data.linear import (
    pearsonr,
    pearsonr_from_stats,
    regression,
    regression_from_stats,
)
from symcep.analysis.data.linear_models.table import LinearTable, linear_test
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.data.proportions import binomtest, fisher_exact, proportions_test
from symcep.analysis.data.rates import poisson_ratio_test, poisson_test
from symcep.analysis.data.ttests import (
    ttest_1samp,
    ttest_1samp_from_stats,
    ttest_from_t,
    ttest_ind,
    ttest_ind_from_stats,
    ttest_rel,
)
from symcep.analysis.data.variances import (
    variance_ratio_test,
    variance_ratio_test_from_stats,
    variance_test,
    variance_test_from_stats,
)
from symcep.analysis.data.ztests import ztest, ztest_from_estimate, ztest_from_stats

__all__ = [
    "DataResult",
    "LinearTable",
    "binomtest",
    "contingency_test",
    "f_oneway",
    "f_oneway_from_f",
    "f_oneway_from_stats",
    "fisher_exact",
    "linear_test",
    "multinomial_test",
    "pearsonr",
    "pearsonr_from_stats",
    "poisson_ratio_test",
    "poisson_test",
    "proportions_test",
    "regression",
    "regression_from_stats",
    "ttest_1samp",
    "ttest_1samp_from_stats",
    "ttest_from_t",
    "ttest_ind",
    "ttest_ind_from_stats",
    "ttest_rel",
    "variance_ratio_test",
    "variance_ratio_test_from_stats",
    "variance_test",
    "variance_test_from_stats",
    "ztest",
    "ztest_from_estimate",
    "ztest_from_stats",
]
