import numpy as np
import pytest
from scipy import integrate, special, stats

import symcep
from symcep.analysis.theory.modules import load
from symcep.analysis.theory.study import Study
from tests.catalogue import SCALARS
from tests.theory.figures import rounded


@pytest.mark.parametrize(
    ("model", "z", "effect", "expected"),
    [
        ("z_two_sided", 1, 0.5, [0.2263903, 3.931343, 0.1071534, 0.7657727, 0.2027845]),
        ("z_one_sided", 2.5, 0.25, [0.1528421, 4.059188, 0.4149888, 1.019840, 0.1976602]),
    ],
)
def test_known_values(model, z, effect, expected):
    errors = symcep.conditional_errors(model, z, n=20)
    found = [errors.s, errors.partner, errors.type2_error(effect), errors.posterior(effect)]
    assert [*found, errors.average_type2_error] == rounded(expected)


def test_the_conditioning_statistic_can_be_minute():
    assert symcep.conditional_errors("z_two_sided", 0.5, n=20).s == rounded(1.56e-6, 3)


def test_a_partner_beyond_the_range_of_doubles():
    n, z = 20_000, 0.5
    errors = symcep.conditional_errors("z_two_sided", z, n=n)
    alternative = stats.norm(0, np.sqrt(1 + 2 * n))
    far = alternative.isf(special.ndtr(z) - 0.5)

    def log_ratio(x, effect):
        at_effect = special.logsumexp(stats.norm.logpdf([x, -x], np.sqrt(n) * effect))
        return at_effect - alternative.logpdf(x)

    log_b = stats.norm.logpdf(z) - alternative.logpdf(z)
    assert errors.s == 0
    for effect in (far / np.sqrt(n) / 2 + np.array([-1e-4, 1e-4])).tolist():
        expected = special.expit(log_ratio(z, effect) - log_b - log_ratio(far, effect))
        assert errors.type2_error(effect) == pytest.approx(expected, rel=1e-6)
    assert errors.average_type2_error == pytest.approx(special.expit(-log_b), rel=1e-8)


@pytest.mark.parametrize("odds", [1, 0.7, 1.1])
def test_against_the_chances_of_a_thin_band_of_s(odds):
    module, effect = load("z_two_sided"), 0.3
    design = {"n": 12, "delta": 0.5}
    errors = symcep.conditional_errors("z_two_sided", 3.2, prior_odds10=odds, **design)
    s = errors.s * np.array([1 - 1e-4, 1 + 1e-4])
    partners = module.sf0_inverse(odds * module.cdf1(s, **design), **design)
    inside = [module.region(b, **design).complement() for b in (s, partners)]
    law = stats.norm(12**0.5 * effect)
    rejecting, accepting = (
        abs(np.diff(law.cdf(x.upper[:, 0]) - law.cdf(x.lower[:, 0]))) for x in inside
    )
    assert errors.type2_error(effect) == pytest.approx(
        accepting / (rejecting + accepting), rel=1e-6
    )
    assert errors.power(0) == pytest.approx(errors.alpha_star)
    assert errors.average_type2_error == pytest.approx(errors.beta_star)
    assert integrate.quad(errors.posterior, -4, 4)[0] == pytest.approx(1)


@pytest.mark.parametrize("model", SCALARS)
def test_theorem_1(model):
    info = load(model).INFO
    study = Study.of(model, info.example)
    if info.discrete or info.effect is None:
        with pytest.raises(ValueError, match=r"discrete|no effect"):
            symcep.conditional_errors(model, 1, **info.example)
        return
    # A value of B that accepts, well inside the accepting range.
    region = study.region(study.sf0_inverse(0.8 * study.critical().u_star))
    ends = np.setdiff1d([region.lower, region.upper], study.support())
    errors = symcep.conditional_errors(model, ends[0], **info.example)
    assert errors.decision == "accept"
    if not info.null_averaged:
        assert errors.power(study.null_effect()) == pytest.approx(errors.alpha_star, rel=1e-9)
    if errors.has_prior:
        assert errors.average_type2_error == pytest.approx(errors.beta_star, rel=1e-8)


@pytest.mark.parametrize(
    ("z", "cause"), [(1.5, "no decision"), (0, "no density"), (np.inf, "finite")]
)
def test_refusals(z, cause):
    with pytest.raises(ValueError, match=cause):
        symcep.conditional_errors("z_two_sided", z, n=20)


def test_an_atom_has_no_partner():
    design = {"n": 5, "theta0": 1, "prior_minimum": 0.5, "prior_shape": 1}
    with pytest.raises(ValueError, match="no density"):
        symcep.conditional_errors("uniform_pareto", 0.2, **design)
