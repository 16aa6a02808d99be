"""A model's statistic over the looks of a growing study, and its backward law between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symcep.analysis.theory.size_path import SampleSizePath
from symcep.analysis.theory.stopping.moves import Bridge, Move, Rotation
from symcep.analysis.theory.study import Study
from symcep.runtime import Batch, Floats, Indices

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Trajectory:
    """The statistic at each of the `sizes`, as `centre` + `scale`·X; see `runtime.BackwardLaw`.

    Attributes:
        information: With `centre`, `scale` and `df`, one value for each size.
    """

    path: SampleSizePath
    sizes: Floats
    family: str
    information: Floats
    centre: Floats
    scale: Floats
    df: Floats

    @classmethod
    def of(cls, path: SampleSizePath, sizes: Floats) -> "Trajectory":
        """Refuse a model or a way of growing that has no backward law."""
        study = path.at(sizes)
        design, info = study.complete_design(), study.info
        # A module of runtime interface 2 lacks the field.
        law = next(iter(getattr(info, "backward", ())), None)
        if info.null_averaged and not (law and (law.family == "Student" or study.is_vector)):
            raise ValueError(f"a sequential test needs a simple H0, and {info.name} has none")
        if (info.has_atoms and not info.discrete) or (law is None and study.is_vector):
            raise no_backward_law(study)
        if law is None:
            return cls(path, sizes, *_read_from_density(study, sizes))
        formulas = law.information, law.centre, law.scale, law.df
        values = np.broadcast_arrays(*(np.asarray(f(design), float) for f in formulas), sizes)
        return cls(path, sizes, law.family, *values[:-1])

    @cached_property
    def study(self) -> Study:
        """The fixed-sample studies of all the sizes."""
        return self.path.at(self.sizes)

    @cached_property
    def varying(self) -> dict[str, Floats]:
        """The design parameters that follow the size."""
        return {name: x for name, x in self.study.design.items() if isinstance(x, np.ndarray)}

    @cached_property
    def of_one(self) -> "Trajectory":
        """The study of a single observation."""
        return Trajectory.of(self.path, np.ones(1))

    def at(self, looks: int | Indices | slice) -> Study:
        """Some of those."""
        varying = {name: x[looks] for name, x in self.varying.items()}
        return Study(self.study.module, {**self.study.design, **varying})

    def above(self, b: Batch, looks: int | slice = slice(None), inclusive: bool = False) -> Floats:
        """The lower and upper ends of the statistics at which B > b; both are ∞ if there are none.

        1/B mixes exponentials of a sum, so they form one interval.
        """
        study = self.at(looks)
        region = (study.region_below(b) if inclusive else study.region(b)).complement()
        if np.isfinite(region.lower[..., 1:]).any():
            raise no_backward_law(study)
        found: Floats = np.fmin([region.lower[..., 0], region.upper[..., 0]], np.inf)
        return found

    # The moves act on X. A gamma variable is a sum of squares, so for it they act on −√(mean/X).
    def standardised(self, statistic: Floats, looks: Indices | slice = slice(None)) -> Floats:
        """The variable on which the moves act, which increases with the statistic."""
        x: Floats = (statistic - self.centre[looks]) / self.scale[looks]
        return -np.sqrt(self.information[looks] / x.clip(0)) if self.family == "gamma" else x

    def statistic(self, x: Floats, looks: Indices) -> tuple[Floats, Floats]:
        """The inverse of `standardised`, and its slope."""
        centre, scale = self.centre[looks], self.scale[looks]
        if self.family != "gamma":
            return centre + scale * x, scale
        total = scale * self.information[looks] / np.minimum(x, 0) ** 2
        return centre + total, -2 * total / x

    def from_bulk(self, x: Floats, looks: Indices) -> Floats:
        """The distance from the middle of H0's law, plus that law's rough width."""
        if self.family == "gamma":
            return abs(x + 1) + self.information[looks] ** -0.5 / 2
        return abs(x) + (self.df[looks] ** -0.5 if self.family == "Student" else 1)

    def moves(self) -> list[list[Move]]:
        """The backward law from each look to the one before, in the order of time."""
        # A model may leave the size out of the data's law, and widen the prior in its place.
        sized = self.family == "gamma" or np.ptp(self.information)
        information = self.information if sized else self.sizes
        later, added, freed = information[1:], np.diff(information), np.diff(self.df).round(9)
        if (added <= 0).any() or (self.family == "Student" and (freed < 1).any()):
            raise ValueError(
                f"{self.study.info.name} cannot be run sequentially at these designs: each look "
                "must add data" + ", and a degree of freedom" * (self.family == "Student")
            )
        kept, lost = np.sqrt([information[:-1] / later, added / later]).tolist()
        if self.family == "normal":
            return [[Bridge(*pair)] for pair in zip(kept, lost, strict=True)]
        if self.family == "gamma":
            rows = zip(kept, self.information.tolist(), added.round(9).tolist(), strict=False)
            return [[Rotation(ratio, 0, 2 * shape, 2 * more)] for ratio, shape, more in rows]
        chains: list[list[Move]] = []
        for ratio, rest, df, more in zip(
            kept, lost, self.df.tolist(), freed.tolist(), strict=False
        ):
            # One of the new degrees of freedom is the bridge's noise; the others are only in V.
            others = [Rotation(1, 0, df, more - 1)] if more > 1 else []
            chains.append([*others, Rotation(ratio, rest, df + more - 1, 1)])
        return chains


def _read_from_density(study: Study, sizes: Floats) -> tuple[str, Floats, Floats, Floats, Floats]:
    """The law for a module that holds none, if m0 is that of a count, a normal or a gamma variable.

    Nothing then proves that the parameter only tilts that law, but the stopped masses test it.
    """
    zeros, ones = np.zeros(sizes.size), np.ones(sizes.size)
    if study.info.discrete:
        return "count", sizes, zeros, ones, zeros
    lower, upper = (np.asarray(end) for end in study.support())
    positive, steps = bool(np.isfinite(lower).all()), np.arange(-1, 3)[:, None]
    if np.isfinite(upper).any():
        raise no_backward_law(study)
    centre, scale, shape = lower * ones if positive else zeros, ones, ones
    # The second round reads the density where its mass lies, and so keeps more digits.
    for _ in range(2):
        points = centre + scale * (shape * 2.0**steps if positive else steps)
        logs = study.log_m0(points)
        rise, bend = logs[2] - logs[1], np.diff(logs, 2, axis=0)
        if not (bend < 0).all():
            raise no_backward_law(study)
        if positive:
            scale, shape = -scale * shape / (2 * bend[0]), 1 + (rise - 2 * bend[0]) / np.log(2)
        else:
            centre, scale = centre + scale * (0.5 - rise / bend[0]), scale / np.sqrt(-bend[0])
    if not np.allclose(bend[1], bend[0] * (1 + positive), _ROUNDING, 0):
        raise no_backward_law(study)
    return (
        ("gamma", shape, centre, scale, zeros)
        if positive
        else ("normal", sizes, centre, scale, zeros)
    )


def no_backward_law(study: Study) -> ValueError:
    """The refusal of a statistic that does not hold all that the earlier ones said."""
    advice = "; for a t, derive the module again" if study.info.interface < 3 else ""
    return ValueError(
        f"{study.info.name} cannot be run sequentially: its statistic must be a running sum, a "
        "mean or a t that holds all that the observations say, under one prior at every size"
        + advice
    )
