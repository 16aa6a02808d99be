"""The laws of B at any of a model's designs, each found once."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import (
    BLOCK_SIZE,
    NAN,
    anywhere,
    apply_where,
    batch_size,
    blockwise,
    distinct_rows,
    rows_of,
    where,
)
from symcep.runtime.designs import Info, as_batch, as_shaped, show_values
from symcep.runtime.domain import DESIGNS_KEPT, Checked, Domain
from symcep.runtime.law_of_b.retry import Solved, with_retry
from symcep.runtime.laws import Law
from symcep.runtime.level_sets.cuts import LevelSets
from symcep.runtime.level_sets.law import LevelSetLaw
from symcep.runtime.level_sets.pieces import find_pieces, is_constant
from symcep.runtime.level_sets.shape import BayesFactor
from symcep.runtime.regions import Region


class Family:
    """With `must_vary`, a design at which B is always 1 raises a `ValueError`."""

    def __init__(
        self, info: Info, domain: Domain, factor: BayesFactor, laws: tuple[Law, Law]
    ) -> None:
        self._info, self._domain, self._factor, self._laws = info, domain, factor, laws
        self._seen: Callable[..., tuple[LevelSetLaw, Mask]] = lru_cache(DESIGNS_KEPT)(self._new)

    def solved(self, problem: tuple[Batch, ...]) -> Solved:
        """The test for batches of ρ, ℓ and the design."""
        return Solved.of(self._law_at(problem[2:], must_vary=True), problem[0], problem[1])

    def region(self, design: Checked, shape: tuple[int, ...], b: Batch, *, strict: bool) -> Region:
        """{B ≤ b}, or {B < b}."""

        @np.errstate(all="ignore")
        def block(part: tuple[tuple[Batch, ...], Batch], shape: tuple[int, ...]) -> Region:
            law = self._law_at(part[0], must_vary=not self._info.has_atoms)
            # The ends of a region are doubles in any case.
            return law.region(None, LevelSets.level_set(law, np.log(part[1]), None, strict), shape)

        problems, count = (design.batches(shape), as_batch(b, shape)), math.prod(shape)
        if count <= BLOCK_SIZE:
            return block(problems, shape)
        return Region.in_blocks(block, problems, count).arranged(slice(None), shape)

    def apply(
        self,
        function: Callable[..., Batch],
        design: Checked,
        shape: tuple[int, ...],
        *arguments: Batch,
        must_vary: bool = False,
    ) -> Batch:
        """`function(law, *arguments)` in blocks, and NaN where the first argument is NaN."""

        def with_retry_of(law: LevelSetLaw, *rest: Batch) -> Batch:
            return with_retry(function, law, *rest)

        def block(values: tuple[Batch, ...], *rest: Batch) -> Batch:
            law, given = self._law_at(values, must_vary=must_vary), not rest or rest[0] == rest[0]
            return apply_where(given, NAN, with_retry_of, law, *rest)

        rest = [np.float64(as_batch(argument, shape)) for argument in arguments]
        with np.errstate(all="ignore"):
            return as_shaped(blockwise(block, design.batches(shape), *rest), shape)

    def _law_at(self, design: tuple[Batch, ...], *, must_vary: bool) -> LevelSetLaw:
        if batch_size(design) is None:
            law, constant = self._seen(design)
        else:
            chosen, places = distinct_rows(design)
            law, constant = rows_of(self._new(rows_of(design, chosen)), places)
        if must_vary and anywhere(constant):
            shown = show_values(self._domain.named(design), constant)
            raise ValueError(f"H0 and H1 give the statistic the same law at {shown}: B is always 1")
        return law

    @np.errstate(all="ignore")
    def _new(self, design: tuple[Batch, ...]) -> tuple[LevelSetLaw, Mask]:
        setting, values = self._domain.setting(design), self._domain.named(design)
        has_atoms = self._info.has_atoms
        pieces = find_pieces(self._factor, self._laws, setting, values, has_atoms=has_atoms)
        # Between two breaks, B may be constant at some designs only.
        if self._factor.breaks and not has_atoms:
            has_atoms = any(anywhere(piece.flat) for piece in pieces)
        law = LevelSetLaw(self._factor, self._laws, setting, pieces, has_atoms, setting.discrete)
        return law, is_constant(self._factor, setting, pieces)


def is_degenerate(law: LevelSets) -> Batch:
    """1 where B is 1 whatever is observed, and 0 elsewhere."""
    return where(is_constant(law.factor, law.setting, law.pieces), 1.0, 0.0)
