"""Which generated module serves a test and its prior, and what that prior is called."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data.checks import numbers, require_choice
from symcep.analysis.data.run import Run
from symcep.runtime import Batch, anywhere

PriorScale: TypeAlias = ArrayLike | Literal["medium", "wide", "ultrawide"]

# The squares of what R's BayesFactor calls "ultrawide" for t, group effects and slopes. Those of
# "wide" are half as large, and those of "medium" a quarter.
T_SCALES, GROUP_SCALES, SLOPE_SCALES = 2.0, 1.0, 0.5
_SCALE_NAMES = ("medium", "wide", "ultrawide")


class Prior(NamedTuple):
    """The prior under H1.

    Attributes:
        model: The catalogue name of the model with this prior.
        parameters: The prior's design parameters in that model.
        name: The prior in words, as a template over `parameters` and `shown`.
        widening: The power of a common factor by which each parameter moves to widen the prior.
            The first is the one that a sensitivity analysis shows.
        shown: Further numbers for `name`.
    """

    model: str
    parameters: Mapping[str, Batch]
    name: str
    widening: Mapping[str, int]
    shown: Mapping[str, Batch] = {}


@cache
def generated(model: str) -> ModuleType:
    """Load a catalogue model's generated module when a test first needs it."""
    return import_module(f"symcep.generated.{model}")


def sided(model: str, sign: int) -> str:
    """Return the name of the model whose prior is cut to the side of `sign`."""
    return model + ("", "_greater", "_less")[sign]


def named_scale(scale: PriorScale, widest_square: float) -> ArrayLike:
    """Return the number that a scale's name stands for, or a number as it is."""
    if not isinstance(scale, str):
        return scale
    require_choice("a named prior_scale", scale, _SCALE_NAMES)
    return float(np.sqrt(widest_square / (4, 2, 1)[_SCALE_NAMES.index(scale)]))


def t_prior(
    run: Run,
    scale: PriorScale,
    location: ArrayLike = 0,
    df: float = 1,
    margin: ArrayLike | None = None,
) -> Prior:
    """Return location + scale × Student's t on the standardised effect.

    The one-sided models look upwards. For "less", the statistic and the location are negated.
    """
    scale = run.positive("prior_scale", named_scale(scale, T_SCALES))
    location = run.finite("prior_location", location)
    if (given := numbers("prior_df", df)).ndim or not (df := float(given)) > 0:
        raise ValueError(f"prior_df must be one positive number, or infinity, not {given}")
    shown = {"location": location, "width": scale}
    law = {1: "Cauchy", np.inf: "normal"}.get(df) or f"Student's t with {df:g} df"
    name = law + " on the standardised effect, centre {location}, scale {width}"
    default = df == 1 and not anywhere(location != 0)
    if margin is not None:
        if not default:
            raise ValueError(
                "margin takes the Cauchy prior about 0: leave out prior_location and prior_df"
            )
        model = "t_noninferiority" if run.sign else "t_interval"
        name += ", cut at the margin" * (not run.sign)
        parameters = {"margin": run.positive("margin", margin), "scale": scale}
        return Prior(model, parameters, name, {"scale": 1}, shown)
    if default:
        model = "t_one_sided" if run.sign else "t_two_sided"
        return Prior(model, {"scale": scale}, name, {"scale": 1}, shown)
    if df == np.inf:
        model = "t_informed_one_sided" if run.sign else "t_informed"
        parameters = {"prior_mean": (run.sign or 1) * location, "prior_sd": scale}
        return Prior(model, parameters, name, {"prior_sd": 1}, shown)
    model = "t_informed_student_one_sided" if run.sign else "t_informed_student"
    centre = (run.sign or 1) * location
    parameters = {"prior_location": centre, "prior_scale": scale, "prior_df": df}
    return Prior(model, parameters, name, {"prior_scale": 1}, shown)


def z_prior(run: Run, k: ArrayLike | None, scale: ArrayLike | None, location: ArrayLike) -> Prior:
    """Return the normal prior on the standardised effect, of variance k or deviation `scale`."""
    if k is not None and scale is not None:
        raise ValueError("give the prior's variance k or its deviation prior_scale, not both")
    if scale is None:
        variance = run.positive("k", 2 if k is None else k)
    else:
        variance = run.positive("prior_scale", scale) ** 2
    location = run.finite("prior_location", location)
    name = "normal on the standardised effect, centre {location}, variance {variance}"
    shown = {"location": location, "variance": variance}
    if not anywhere(location != 0):
        model = "z_one_sided" if run.sign else "z_two_sided"
        return Prior(model, {"k": variance}, name, {"k": 2}, shown)
    model = "z_informed_one_sided" if run.sign else "z_informed"
    parameters = {"prior_mean": (run.sign or 1) * location, "prior_sd": np.sqrt(variance)}
    return Prior(model, parameters, name, {"prior_sd": 1}, shown)


def f_prior(run: Run, scale: PriorScale, slopes: bool) -> Prior:
    """Return the multivariate Cauchy prior of the F tests, on slopes or on group effects."""
    width = run.positive(
        "prior_scale", named_scale(scale, SLOPE_SCALES if slopes else GROUP_SCALES)
    )
    name = "multivariate Cauchy on the standardised group effects, scale {scale}"
    if slopes:
        name = "Zellner-Siow (Cauchy) on the standardised slopes, scale {scale}"
    return Prior("f_test", {"scale": width}, name, {"scale": 1})


def conjugate_prior(run: Run, model: str, name: str, **parameters: ArrayLike) -> Prior:
    """Return a prior whose parameters count imagined data, so that less of each is wider."""
    checked = {key: run.positive(key, value) for key, value in parameters.items()}
    return Prior(model, checked, name, dict.fromkeys(checked, -1))


def centred_shapes(odds: Batch) -> tuple[Batch, Batch]:
    """Return the shapes of the widest beta law with a bounded density whose mean has these odds."""
    return np.maximum(odds, 1), np.maximum(1 / odds, 1)


def beta_prior(
    run: Run, subject: str, a: ArrayLike | None, b: ArrayLike | None, null_odds: Batch
) -> Prior:
    """Return the beta prior on a binomial probability. With neither shape given, its mean is H0's.

    A uniform prior would put nearly all its mass far from a small probability, and so accept H0
    on data with twice the rate.
    """
    model, name = sided("binomial", run.sign), "Beta({prior_a}, {prior_b}) on " + subject
    if a is not None or b is not None:
        shapes = {"prior_a": 1 if a is None else a, "prior_b": 1 if b is None else b}
        return conjugate_prior(run, model, name, **shapes)
    if np.ndim(null_odds):
        name = f"beta on {subject}, with each test's value under H0 as its mean"
    centred = dict(zip(("prior_a", "prior_b"), centred_shapes(null_odds), strict=True))
    return Prior(model, centred, name, dict.fromkeys(centred, -1))
