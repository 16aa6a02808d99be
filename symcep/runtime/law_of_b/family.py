"""The laws of B at any of a model's designs, each found once."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from symcep.runtime.batches import (
    BLOCK_SIZE,
    NAN,
    Batch,
    apply_where,
    batch_size,
    blockwise,
    distinct_rows,
    rows_of,
)
from symcep.runtime.designs import Info, as_batch, as_shaped, show_values
from symcep.runtime.domain import DESIGNS_KEPT, Checked, Domain
from symcep.runtime.extended import anywhere
from symcep.runtime.law_of_b.levels import LawOfB
from symcep.runtime.law_of_b.pieces import find_pieces, is_constant
from symcep.runtime.law_of_b.shape import BayesFactor
from symcep.runtime.law_of_b.solution import Solved, solved
from symcep.runtime.law_of_b.stretch import on_any_scale
from symcep.runtime.laws import Law
from symcep.runtime.regions import Region


class Family:
    """With `must_vary`, a design at which B is always 1 raises a `ValueError`."""

    def __init__(
        self, info: Info, domain: Domain, factor: BayesFactor, laws: tuple[Law, Law]
    ) -> None:
        self._atomic, self._domain, self._factor, self._laws = info.has_atoms, domain, factor, laws
        self._seen = lru_cache(DESIGNS_KEPT)(self._new)

    def solved(self, batches: tuple[Batch, ...]) -> Solved:
        """The test for batches of ρ, ℓ and the design."""
        return solved(self._law_of_b(batches[2:], must_vary=True), *batches[:2])

    def region(self, design: Checked, shape: tuple[int, ...], b: Batch, *, strict: bool) -> Region:
        """{B ≤ b}, or {B < b}."""

        @np.errstate(all="ignore")
        def block(part: tuple[tuple[Batch, ...], Batch], shape: tuple[int, ...]) -> Region:
            batches, b = part
            law_of_b = self._law_of_b(batches, must_vary=not self._atomic)
            return law_of_b.region(None, law_of_b.cuts(np.log(b), strict=strict), shape)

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
        """`function(law_of_b, *arguments)` in blocks, and NaN where the first argument is NaN."""

        def block(batches: tuple[Batch, ...], *rest: Batch) -> Batch:
            law_of_b = self._law_of_b(batches, must_vary=must_vary)
            return apply_where(
                not rest or rest[0] == rest[0], NAN, on_any_scale, function, law_of_b, *rest
            )

        rest = [np.float64(as_batch(argument, shape)) for argument in arguments]
        with np.errstate(all="ignore"):
            return as_shaped(blockwise(block, design.batches(shape), *rest), shape)

    def _law_of_b(self, batches: tuple[Batch, ...], *, must_vary: bool) -> LawOfB:
        if batch_size(batches) is None:
            law_of_b, constant = self._seen(batches)
        else:
            chosen, places = distinct_rows(batches)
            law_of_b, constant = rows_of(self._new(rows_of(batches, chosen)), places)
        if must_vary and anywhere(constant):
            shown = show_values(self._domain.named(batches), constant)
            raise ValueError(f"H0 and H1 give the statistic the same law at {shown}: B is always 1")
        return law_of_b

    @np.errstate(all="ignore")
    def _new(self, batches: tuple[Batch, ...]) -> tuple[LawOfB, Batch]:
        setting, values = self._domain.setting(batches), self._domain.named(batches)
        pieces = find_pieces(self._factor, self._laws[0], setting, values, has_atoms=self._atomic)
        law_of_b = LawOfB(self._factor, *self._laws, setting, pieces, self._atomic)
        return law_of_b, is_degenerate(law_of_b)


def is_degenerate(law_of_b: LawOfB) -> Batch:
    """Whether B is 1 whatever is observed."""
    return is_constant(law_of_b.factor, law_of_b.setting, law_of_b.pieces)
