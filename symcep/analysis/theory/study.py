"""A generated module at a design: the law of B under either hypothesis or at an effect."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, Protocol, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.theory import checks, modules
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.vectors import SideOfB, TrueValues, frozen
from symcep.runtime import Batch, Critical, Floats, Info, Region, Result, find_root, local_maxima

# What is taken to be true: a hypothesis, or the value of the tested parameter or parameters.
Effect = float | TrueValues
Truth = Literal["H0", "H1"] | Effect

# No double lies next to 0 at a relative distance, so this stands in for one.
_NEXT_TO_ZERO = 1e-50
_ROUGHLY = 0.01


class _ShapeKeeping(Protocol):
    """A function that keeps its argument's shape, if there is one design."""

    @overload
    def __call__(self, x: float, /) -> float: ...
    @overload
    def __call__(self, x: Floats, /) -> Floats: ...
    @overload
    def __call__(self, x: ArrayLike, /) -> Batch: ...


class _ModuleFunctions:
    """The public functions of a generated module that the analyses call, less the design.

    Nothing else of a module may be used: a standalone one carries the runtime of its own release.
    """

    # The law of B, which is the same for any kind of statistic.
    critical: Callable[..., Critical]
    cdf0: _ShapeKeeping
    sf1: _ShapeKeeping
    cdf0_inverse: _ShapeKeeping
    cdf1_inverse: _ShapeKeeping
    sf0_inverse: _ShapeKeeping
    sf1_inverse: _ShapeKeeping
    conditioning_statistic: _ShapeKeeping
    probability0: Callable[[Region], Batch]
    probability1: Callable[[Region], Batch]
    probability: Callable[[Region, ArrayLike], Batch]
    degenerate: Callable[[], Batch]
    complete_design: Callable[[], dict[str, Batch]]
    # The statistic.
    test: Callable[..., Result]
    statistic: _ShapeKeeping
    support: Callable[[], tuple[float, float]]
    log_b01: _ShapeKeeping
    log_b01_slope: _ShapeKeeping
    log_m0: _ShapeKeeping
    log_m1: _ShapeKeeping
    # The tested parameter.
    log_density: Callable[[ArrayLike, ArrayLike], Batch]
    log_prior_density: _ShapeKeeping
    effect_range: Callable[[], tuple[float, float]]
    null_effect: Callable[[], float]
    # A vector statistic.
    cdf_bounds: Callable[[int, ArrayLike], tuple[Batch, Batch]]
    cdf_at: Callable[[ArrayLike, Effect], Batch]
    quick_log_b01: Callable[[ArrayLike], tuple[Floats, Floats, int]]
    simulate: Callable[[int | Truth, int, int], Floats]


@dataclass(frozen=True)
class Study(_ModuleFunctions):
    """A generated module and a design. `study.f(x)` is `module.f(x, **design)`."""

    module: ModuleType
    design: Mapping[str, object]

    @classmethod
    def of(cls, model: ModelLike, design: Mapping[str, object]) -> "Study":
        """Load `model`. In `design`, `level_` names a parameter `level` that an option hides."""
        study = cls(modules.load(model), {})
        hidden = {f"{name}_": name for name in study.parameters}
        return study.at(**{hidden.get(name, name): value for name, value in design.items()})

    @classmethod
    def single(cls, model: ModelLike, design: Mapping[str, object]) -> "Study":
        """The same, for an analysis that takes one design and not an array of them."""
        study = cls.of(model, design)
        arrays = study.array_parameters
        return study.at(
            **{
                name: frozen(name, value) if name in arrays else checks.number(name, value)
                for name, value in study.design.items()
            }
        )

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (*modules.reduced(self.module), dict(self.design))

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            if self.is_vector and not hasattr(self.module, name):
                raise ValueError(
                    f"this needs a statistic that is one number, but that of {self.info.name} is "
                    "a vector"
                )
            return partial(getattr(self.module, name), **self.design)

    @property
    def info(self) -> Info:
        """The module's metadata."""
        info: Info = self.module.INFO
        return info

    @property
    def parameters(self) -> list[str]:
        """The names of the design parameters."""
        return [parameter.name for parameter in self.info.parameters]

    @property
    def is_vector(self) -> bool:
        """Whether the statistic has several components. Older modules do not say."""
        return bool(getattr(self.info, "components", ()))

    @property
    def array_parameters(self) -> list[str]:
        """The design parameters that have a value for each cell, row or column."""
        return [x.name for x in self.info.parameters if self.is_vector and x.axes]

    @property
    def has_prior(self) -> bool:
        """Whether H1 is a density over one parameter."""
        return hasattr(self.module, "prior_density")

    def at(self, /, **changes: object) -> "Study":
        """The same model at a changed design."""
        return Study(self.module, {**self.design, **changes})

    def whole_design(self) -> dict[str, Any]:
        """One design with its defaults filled in."""
        return {name: frozen(name, value) for name, value in self.complete_design().items()}

    def require_free(self, name: str, purpose: str) -> None:
        """Refuse unless `name` is a design parameter that has been left open."""
        if name not in self.parameters:
            known = ", ".join(self.parameters) or "none"
            raise ValueError(
                f"{self.info.name} has no design parameter {name!r} {purpose}; it has {known}"
            )
        if name in self.design:
            raise ValueError(f"{name} is the parameter {purpose}, so it cannot be given as well")

    def require_effect(self) -> None:
        """Refuse a model that has no single tested parameter."""
        if self.info.effect is None:
            raise ValueError(
                f"{self.info.name} does not test exactly one parameter, so it has no effect"
            )

    def require_prior(self) -> None:
        """Refuse a model whose H1 is not a density over one parameter."""
        self.require_effect()
        if not self.has_prior:
            raise ValueError(f"H1 of {self.info.name} has no prior density over the effect")

    def point_null(self) -> float:
        """The effect under H0, which must be a single value."""
        self.require_effect()
        if np.isnan(null := float(self.null_effect())):
            raise ValueError(f"H0 of {self.info.name} is not a single value of the effect")
        return null

    @property
    def has_effects(self) -> bool:
        """Whether H1 spans a range of one tested parameter, and not a single value."""
        return self.info.effect is not None and bool(np.less(*self.effect_range()))

    def checked_effect(self, effect: object) -> Effect | None:
        """One optional value of the tested parameter, or of each that a vector's law has."""
        if effect is None:
            return None
        if self.is_vector:
            return cast(Effect, frozen("effect", effect))
        self.require_effect()
        return checks.finite("effect", effect)

    def observed(self, statistic: object) -> float:
        """One possible statistic, at which ratios of densities can be formed.

        Where a range ends, every density may be 0 or ∞. The next point then gives their limits.
        """
        found = checks.finite("the statistic", statistic)
        self.test(found)  # Refuses a statistic that the model cannot give.
        lower, upper = self.support()
        if self.info.discrete or lower < found < upper or np.isfinite(self.log_m1(found)):
            return found
        gap = max(abs(float(np.spacing(found))), _NEXT_TO_ZERO)
        return found + gap if found == lower else found - gap

    def region(self, b: Batch) -> Region:
        """{B ≤ b}. Of a vector's, only `chance` and `complement` may be asked."""
        return cast(Region, SideOfB(b) if self.is_vector else self.module.region(b, **self.design))

    def region_below(self, b: Batch) -> Region:
        """{B < b}."""
        if self.is_vector:
            return cast(Region, SideOfB.below(b))
        return cast(Region, self.module.region_below(b, **self.design))

    def at_most(self, b: float) -> Region:
        """{B ≤ b}, where b = -inf stands for a cut that nothing meets."""
        return self.region(b) if b >= 0 else self.region_below(0)

    def chance(self, region: Region, truth: Truth | Floats) -> Batch:
        """The probability that the statistic falls in `region`."""
        if self.is_vector:
            return cast(SideOfB, region).chance(self, cast(Truth, truth))
        if isinstance(truth, str):
            return self.probability0(region) if truth == "H0" else self.probability1(region)
        return self.probability(region, cast(Batch, truth))

    def tail(self, side: Literal["cdf", "sf"], statistic: Batch, truth: Truth) -> Batch:
        """The probability of a statistic at most this large, or of a larger one."""
        found: Batch = (
            getattr(self, f"statistic_{side}{truth[1]}")(statistic)
            if isinstance(truth, str)
            else getattr(self, side)(statistic, truth)
        )
        return found

    def central_interval(self, truth: Truth, tail: float) -> Floats:
        """Ends of the statistic beyond each of which lies about that probability, or less."""
        (lower, upper), whole = self.support(), self.info.discrete

        def excess(statistic: Batch, side: Literal["cdf", "sf"]) -> Batch:
            gap: Batch = np.log(self.tail(side, statistic, truth)) - np.log(tail)
            return gap if side == "cdf" else -gap

        search = lower, upper, np.clip(0, lower, upper), 1.0
        first, last = (
            find_root(excess, *search, (side,), whole=whole, tolerance=_ROUGHLY * (not whole))
            for side in ("cdf", "sf")
        )
        return np.clip([first, last + whole], lower, upper)

    def log_likelihood(self, statistic: Batch, truth: Truth | Floats) -> Batch:
        """The log density of the statistic."""
        if isinstance(truth, str):
            return self.log_m0(statistic) if truth == "H0" else self.log_m1(statistic)
        return self.log_density(statistic, cast(Batch, truth))

    def log_joint(self, statistic: float, effect: ArrayLike) -> Batch:
        """The log density of the statistic and the effect together, under H1."""
        return self.log_density(statistic, effect) + self.log_prior_density(effect)

    def posterior_modes(self, statistic: float) -> list[float]:
        """The effects at which `log_joint` peaks."""
        modes = local_maxima(partial(self.log_joint, statistic), *self.effect_range())
        return [mode.point for mode in modes]


def _restored(
    find: Callable[..., ModuleType], arguments: tuple[str, ...], design: dict[str, object]
) -> Study:
    """Pickles name this function."""
    return Study(find(*arguments), design)


def portable(region: Region) -> Region:
    """The region as symcep's own class, since that of a standalone module cannot be pickled."""
    return Region(region.lower, region.upper, region.discrete, region.support)
